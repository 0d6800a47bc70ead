#pragma once
// The host's own compression and encryption. Once the login is over, one thread may send while another
// receives.
#include <atomic>
#include <optional>
#include <thread>

#include "network_peer.hpp"
#include "splice/stream_cipher.hpp"

namespace stand_in {

/// zlib at level 6, behind Bedrock's id byte.
class CompressedNetworkPeer final : public NetworkPeer {
 public:
  using NetworkPeer::NetworkPeer;

  void enable() { enabled_ = true; }
  void sendPacket(const std::string& batch, Reliability reliability,
                  Compressibility compressibility) override;

  std::atomic<std::thread::id> last_sender{};

 protected:
  DataStatus _receivePacket(std::string& batch, const PacketRecvTimepointPtr& time) override;

 private:
  bool enabled_ = false;
};

class EncryptedNetworkPeer final : public NetworkPeer {
 public:
  using NetworkPeer::NetworkPeer;

  void enable(const host::Key& key);
  void sendPacket(const std::string& payload, Reliability reliability,
                  Compressibility compressibility) override;
  [[nodiscard]] bool isEncrypted() const override { return inbound_ || peer_->isEncrypted(); }

 protected:
  DataStatus _receivePacket(std::string& payload, const PacketRecvTimepointPtr& time) override;

 private:
  std::optional<host::StreamCipher> outbound_;
  std::optional<host::StreamCipher> inbound_;
};

/// Batching, compression and encryption over `transport`.
NetworkConnection make_connection(std::shared_ptr<NetworkPeer> transport, TaskGroup* tasks);
void enable_compression(const NetworkConnection& connection);
void enable_encryption(const NetworkConnection& connection, const host::Key& key);

}  // namespace stand_in
