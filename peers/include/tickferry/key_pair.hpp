#pragma once
/// @file
/// Bedrock's key agreement and signatures.
#include <array>
#include <cstddef>
#include <cstdint>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry {

/// A P-384 key pair for Bedrock's key agreement, which suits the native format too. Any thread.
/// Each call costs about a millisecond, so a busy server makes them off the game thread.
class KeyPair {
 public:
  /// Makes a new, random one.
  static KeyPair generate();
  /// From the private scalar, 48 bytes big-endian. Throws std::invalid_argument if it is out of range.
  static KeyPair from_scalar(ByteView scalar);

  KeyPair(const KeyPair&) = default;
  KeyPair& operator=(const KeyPair&) = default;
  /// Wipes the private scalar.
  ~KeyPair();

  /// DER SubjectPublicKeyInfo, 120 bytes: in base64, a handshake token's `x5u`.
  [[nodiscard]] const Bytes& public_key() const noexcept { return public_key_; }

  /// SHA-256 of `salt` and the ECDH secret. Both sides need a new KeyPair for each connection: the side that
  /// receives the salt cannot know that it is fresh.
  /// Throws std::invalid_argument unless `peer_public_key` is a valid P-384 key in the form above.
  [[nodiscard]] Key agree(ByteView peer_public_key, ByteView salt) const;

  /// An ES384 signature: r, then s, 48 bytes each.
  [[nodiscard]] Bytes sign(ByteView message) const;
  /// Whether `signature` is such a signature of `message`, by the holder of `public_key`. For a token, the
  /// message is its text up to the second dot. Throws for a bad key, as agree() does.
  [[nodiscard]] static bool verify(ByteView public_key, ByteView message, ByteView signature);

 private:
  KeyPair() = default;

  std::array<std::uint8_t, 48> scalar_{};
  Bytes public_key_;
};

/// Random bytes from the operating system's generator. Any thread.
Bytes random_bytes(std::size_t count);

}  // namespace tickferry
