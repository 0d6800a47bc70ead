#pragma once
// The same server as in network_peer.hpp, declared as sparsely as Endstone's releases declare Mojang's. A
// plugin includes one or the other.
#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace stand_in {

enum class Compressibility { Compressible, Incompressible };

class NetworkPeer {
 public:
  using PacketRecvTimepointPtr = std::shared_ptr<std::chrono::steady_clock::time_point>;
  enum class Reliability { Reliable, ReliableOrdered, Unreliable, UnreliableSequenced };
  enum class DataStatus { HasData, NoData, BrokenData };
  struct NetworkStatus {};  // the server's has 72 bytes

  virtual ~NetworkPeer() = default;
  virtual void sendPacket(const std::string& data, Reliability reliability, Compressibility hint) = 0;
  [[nodiscard]] virtual NetworkStatus getNetworkStatus() const = 0;
  virtual void update() = 0;
  virtual void flush(std::function<void()>&& done) = 0;
  [[nodiscard]] virtual bool isLocal() const = 0;
  [[nodiscard]] virtual bool isEncrypted() const = 0;
  [[nodiscard]] virtual bool isLan() const = 0;

 protected:
  virtual DataStatus _receivePacket(std::string& data, const PacketRecvTimepointPtr& time) = 0;

  std::shared_ptr<NetworkPeer> peer_;
};

class BatchedNetworkPeer : public NetworkPeer {};
class CompressedNetworkPeer;
class EncryptedNetworkPeer;

struct NetworkConnection {
  std::weak_ptr<EncryptedNetworkPeer> encrypted_peer;
  std::weak_ptr<CompressedNetworkPeer> compressed_peer;
  std::weak_ptr<BatchedNetworkPeer> batched_peer;
  std::shared_ptr<NetworkPeer> peer;
};

}  // namespace stand_in

#include "plugin.hpp"
