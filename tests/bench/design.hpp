#pragma once
#include <memory>
#include <string>
#include <vector>

#include "wire.hpp"

namespace tickferry::bench {

/// The game's packet handler. While it is timed it only reads each packet's ends, as a dispatch would.
struct Consumer {
  void take(std::size_t connection, ByteView packet) {
    ++packets;
    digest += packet.size() + packet.front() + packet.back();
    if (log != nullptr) (*log)[connection].emplace_back(packet.begin(), packet.end());
  }

  std::size_t packets = 0;
  std::size_t digest = 0;
  std::vector<std::vector<Bytes>>* log = nullptr;
};

struct Shape {
  std::size_t connections;
  std::size_t loops;
};

/// One way to run a server's codecs. Game thread, except for feed().
class Design {
 public:
  Design(std::string design_name, Shape shape) : name{std::move(design_name)}, wires(shape.connections) {}
  virtual ~Design() = default;

  /// Each connection in turn is sent all the packets.
  virtual void send(Packets packets) = 0;
  virtual void broadcast(Packets packets) { send(packets); }
  virtual void flush() = 0;
  /// Delivers what has been decoded to `consumer`.
  virtual void drain() {}
  virtual void feed(std::size_t /*connection*/, ByteView /*frame*/) {}
  /// Waits until the workers have finished.
  virtual void settle() {}
  [[nodiscard]] virtual bool encodes() const { return true; }

  const std::string name;
  std::vector<Wire> wires;
  Consumer consumer;
};

std::unique_ptr<Design> make_floor(Shape shape);
std::unique_ptr<Design> make_asio(Shape shape);
std::unique_ptr<Design> make_asio_zlib(Shape shape);
std::unique_ptr<Design> make_inline(Shape shape);
std::unique_ptr<Design> make_tickferry(Shape shape);

}  // namespace tickferry::bench
