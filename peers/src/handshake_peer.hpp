#pragma once
#include <memory>
#include <optional>

#include "built_in_peers.hpp"
#include "lanes.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/detail/noise.hpp"

namespace tickferry::detail {

/// Stands below the cipher, exchanges the handshake's messages, and gives the cipher its keys. From then on
/// it only forwards. Making one does no cryptography, because that is on the game thread.
class HandshakePeer final : public Peer {
 public:
  HandshakePeer(const HandshakeKey& key, CipherPeer& cipher);

  /// The client's first message.
  void send_hello();
  void send(ByteView frame, SendOptions options) override;
  std::optional<ByteView> receive() override;

 private:
  enum class Refusal : std::uint8_t { wrong_key = 1, replayed = 2 };

  void read_hello(ByteView frame);
  void read_answer(ByteView frame);
  void write_message(FrameKind kind);
  void send_frame(FrameKind kind, ByteView body);
  [[noreturn]] void refuse(Refusal refusal, const Fault& fault);
  void install_keys(Side side);

  CipherPeer& cipher_;
  SeenHellos* const seen_;  // null on the client
  const Key server_public_;
  SecretKey server_private_;
  std::unique_ptr<NoiseNK> noise_;
  bool done_ = false;
};

}  // namespace tickferry::detail
