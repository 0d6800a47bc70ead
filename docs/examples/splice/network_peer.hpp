#pragma once
// What the host dictates: the interface of its chain of peers. A plugin gets this from the host's headers.
#include <functional>
#include <memory>
#include <string>

namespace host {

enum class Delivery { Reliable, ReliableOrdered, Unreliable, UnreliableSequenced };
enum class Hint { Compressible, Incompressible };
enum class Status { HasData, NoData, BrokenData };

class NetworkPeer {
 public:
  virtual ~NetworkPeer() = default;
  virtual void sendPacket(const std::string& data, Delivery delivery, Hint hint) = 0;
  virtual Status receivePacket(std::string& data) = 0;
  /// Calls `done`, if there is one, when what was sent has reached the transport.
  virtual void flush(std::function<void()>&& done) { below->flush(std::move(done)); }
  /// Once a tick.
  virtual void update() { below->update(); }

  std::shared_ptr<NetworkPeer> below;  ///< Null in the transport.
};

}  // namespace host
