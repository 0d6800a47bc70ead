#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tickferry/runtime.hpp"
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

/// A plugin's send hook, which looks for one kind of packet.
struct ChatCounter {
  static constexpr std::uint8_t chat = 9;  // Bedrock's `text`

  void see(ByteView packet) { seen += packet.front() == chat ? 1U : 0U; }

  std::size_t seen = 0;
};

struct Shape {
  std::size_t connections = 0;
  std::size_t loops = 1;
  bool hooked = false;
  bool spliced = false;  // the names are those of the splice suite
  bool grouped = false;  // what goes to everyone goes through a group, and not a broadcast
  std::function<std::unique_ptr<Transport>()> connect{};  // in place of the wires
  std::string rust_design{};                              // the library built from rust/
};

/// One way to run a server's codecs. Game thread.
class Design {
 public:
  explicit Design(const Shape& shape) : wires(shape.connections) {}
  virtual ~Design() = default;

  virtual void send(Sends sends) = 0;
  virtual void flush() = 0;
  /// Delivers what has been decoded to `consumer`.
  virtual void drain() {}
  /// Waits until the workers have finished.
  virtual void settle() {}

  std::vector<Wire> wires;
  Consumer consumer;
  ChatCounter plugin;

 protected:
  std::unique_ptr<Transport> transport_for(const Shape& shape, std::size_t connection) {
    return shape.connect ? shape.connect() : std::make_unique<WireTransport>(wires[connection]);
  }
};

std::unique_ptr<Design> make_floor(const Shape& shape);

enum class AsioKind : std::uint8_t { post_per_connection, post_per_loop, deflate6, same_codec };
std::unique_ptr<Design> make_asio(const Shape& shape, AsioKind kind);

enum class LibraryKind : std::uint8_t { offloaded, without_threads, filtered_hook, owned_hook };
std::unique_ptr<Design> make_library(const Shape& shape, LibraryKind kind);
Config config_for(const Shape& shape, bool async);
void await_loops(const Runtime& runtime, const std::vector<Wire>& wires);

/// By its name in the splice suite.
std::unique_ptr<Design> make_host_server(const Shape& shape, const std::string& name);

std::unique_ptr<Design> make_through_c(const Shape& shape);
std::unique_ptr<Design> make_through_rust(const Shape& shape);

}  // namespace tickferry::bench
