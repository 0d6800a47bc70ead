#pragma once
#include <optional>

#include "formats/native/lanes.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/detail/noise.hpp"

namespace tickferry::detail {

/// The secure handshake's frames. Making one does no cryptography, because that is on the game thread.
class SecureHandshake {
 public:
  explicit SecureHandshake(const HandshakeKey& key);

  void send_hello(Peer& wire);
  /// Takes the hello and answers it, or takes the answer. Gives the keys of this end's two directions.
  void read(ByteView frame, Peer& wire, Key& outbound, Key& inbound);

 private:
  void read_hello(ByteView frame, Peer& wire);
  void read_answer(ByteView frame);
  void write_message(FrameKind kind, Peer& wire);

  SeenHellos* const seen_;  // null on the client
  const Key server_public_;
  SecretKey server_private_;
  std::unique_ptr<NoiseNK> noise_;
};

/// A frame that is not sealed.
void send_clear(Peer& wire, std::uint8_t header, FrameKind kind, ByteView body);

}  // namespace tickferry::detail
