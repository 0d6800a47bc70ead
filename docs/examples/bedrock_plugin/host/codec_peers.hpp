#pragma once
// The host's own compression and encryption. Once the login is over, one thread may send while another
// receives.
#include <atomic>
#include <optional>
#include <thread>

#include "network_peer.hpp"
#include "splice/stream_cipher.hpp"

namespace stand_in {

/// Each at level 6. Endstone puts libdeflate in the place of Mojang's zlib.
enum class Deflater { zlib, libdeflate };

/// Deflate, behind Bedrock's id byte.
class CompressedNetworkPeer final : public NetworkPeer {
 public:
  CompressedNetworkPeer(std::shared_ptr<NetworkPeer> below, Deflater deflater)
      : NetworkPeer{std::move(below)}, deflater_{deflater} {}

  void enable() { enabled_ = true; }
  void sendPacket(const std::string& batch, Reliability reliability,
                  Compressibility compressibility) override;

  std::atomic<std::thread::id> last_sender{};

 protected:
  DataStatus _receivePacket(std::string& batch, const PacketRecvTimepointPtr& time) override;

 private:
  const Deflater deflater_;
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
NetworkConnection make_connection(std::shared_ptr<NetworkPeer> transport, TaskGroup* tasks,
                                  Deflater deflater = Deflater::zlib);
void enable_compression(const NetworkConnection& connection);
void enable_encryption(const NetworkConnection& connection, const host::Key& key);

}  // namespace stand_in
