#pragma once
// Not API: the handshake Noise_NK_25519_AESGCM_SHA256, by revision 34 of the Noise Protocol Framework.
#include <cstddef>
#include <optional>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry::detail {

/// From the operating system's generator.
Key new_private_key();
Key public_key_of(const Key& private_key);
/// The X25519 key with the same scalar as that Ed25519 key, so that one public key stands for both.
Key private_key_of_signer(const Key& signing_key);

/// One side's state. The client writes the first message and reads the second; the server does the reverse.
class NoiseNK {
 public:
  /// What a message adds to its payload: an ephemeral key and a tag.
  static constexpr std::size_t overhead = 48;

  /// `server_private` is null on the client.
  NoiseNK(ByteView prologue, const Key& server_public, const Key* server_private);
  NoiseNK(const NoiseNK&) = delete;
  NoiseNK& operator=(const NoiseNK&) = delete;
  ~NoiseNK();

  /// `ephemeral` is a new private key. Nothing if the peer's key is one of the few that yield no secret.
  std::optional<Bytes> write(const Key& ephemeral, ByteView payload);
  /// The payload, or nothing if the message is not authentic.
  std::optional<Bytes> read(ByteView message);

  // After both messages.
  void split(Key& client_sends, Key& server_sends) const;
  [[nodiscard]] const Key& hash() const noexcept { return hash_; }

 private:
  void mix_hash(ByteView data);
  /// Both messages agree on a secret with the newest key of each side, which is `es` and then `ee`.
  [[nodiscard]] bool mix_key();

  Key hash_{};
  Key chaining_key_{};
  Key cipher_key_{};
  Key own_private_{};
  Key peer_public_{};
};

}  // namespace tickferry::detail
