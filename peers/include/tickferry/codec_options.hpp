#pragma once
/// @file
/// Wire formats, compression algorithms and ciphers.
/// Plain values. Enums may gain values, so give a switch a default; set struct fields by name.
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tickferry/defaulted.hpp"

namespace tickferry {

/// How batches are laid out on the wire. docs/wire-formats.md describes each.
enum class Format : std::uint8_t {
  bedrock,
  native,
  custom,     ///< Batching only: the host's own peers are the whole codec.
  nethernet,  ///< Bedrock over a WebRTC data channel: no header byte and no cipher.
  raw,        ///< Each message of the transport is one packet, as it is.
};

/// How a batch is compressed.
enum class Compression : std::uint8_t {
  off,      ///< No compression stage, and no id byte.
  none,     ///< Sends plain under an id byte, and decodes every algorithm of the format.
  deflate,  ///< Bedrock and NetherNet.
  snappy,   ///< Bedrock and NetherNet.
  lz4,      ///< Native.
};

/// How a frame is encrypted.
enum class Cipher : std::uint8_t {
  none,
  bedrock_ctr,
  bedrock_cfb8,
  aes_gcm,           ///< Native. A key must never serve two connections.
  aes_gcm_datagram,  ///< The same, but its frames may be lost, or pass one another.
  aes_gcm_salted,    ///< As the last, and a key may serve any number of connections.
};

/// Which end of a connection this is. A native cipher derives each direction's key from it.
enum class Side : std::uint8_t { server, client };

/// Which way a switch of the codec applies.
enum class Direction : std::uint8_t { both, outbound, inbound };

/// A cipher's key, or one half of an X25519 pair.
using Key = std::array<std::uint8_t, 32>;

struct CompressionChange;

/// How to compress, from a switch on.
struct CompressionOptions {
  Defaulted<Compression, Compression::deflate> algorithm{};  ///< A switch keeps the last, unless it is set.
  std::size_t threshold = 256;  ///< A smaller batch is sent plain. 0: never compress.
  int level = 1;                ///< For deflate: 1 to 12.
  bool id_byte = true;          ///< False for Bedrock before protocol 649, which compresses every frame.
  bool plain_if_larger = true;  ///< A batch that compression made larger is sent plain.

  /// The switch to these options.
  operator CompressionChange() const noexcept;  // NOLINT(google-explicit-constructor)
  bool operator==(const CompressionOptions&) const = default;
};

/// The fields of CompressionOptions that a switch changes, as in `enable_compression({.level = 6})`.
struct CompressionChange {
  std::optional<Compression> algorithm{};
  std::optional<std::size_t> threshold{};
  std::optional<int> level{};
  std::optional<bool> id_byte{};
  std::optional<bool> plain_if_larger{};

  /// `before`, with this change.
  [[nodiscard]] CompressionOptions applied_to(const CompressionOptions& before) const noexcept;
};

/// What enable_compression() and enable_encryption() switch on when they are not told.
struct CodecOptions {
  /// Bedrock's cipher is weak, so a key is refused unless this or `cipher` is set, or the transport is
  /// Bedrock's own.
  Defaulted<Format, Format::bedrock> format{};
  std::optional<Compression> compression{};  ///< Unset: lz4 for native, off for custom, else deflate.
  std::size_t threshold = 256;
  int level = 1;
  bool id_byte = true;
  std::optional<Cipher> cipher{};  ///< Unset: bedrock_ctr for bedrock, aes_gcm_salted for native, else none.
  /// For nethernet: the most bytes of a frame in one message, which is the peer's `max-message-size` less
  /// one. 0: the transport cuts and joins, and carries whole frames with no counter.
  std::size_t piece_size = 262'143;

  /// These settings for compression, with the algorithm filled in.
  [[nodiscard]] CompressionOptions compression_options() const noexcept;
  /// `cipher`, or else the format's default.
  [[nodiscard]] Cipher effective_cipher() const noexcept;
  bool operator==(const CodecOptions&) const = default;
};

/// Its spelling in the configuration file and on the command line, such as "native".
std::string_view to_string(Format format) noexcept;
/// Its spelling in the configuration file and on the command line, such as "lz4".
std::string_view to_string(Compression compression) noexcept;
/// Its spelling in the configuration file and on the command line, such as "bedrock-ctr".
std::string_view to_string(Cipher cipher) noexcept;

/// Whether the format has this algorithm.
bool supports(Format format, Compression compression) noexcept;
/// Whether the format has this cipher.
bool supports(Format format, Cipher cipher) noexcept;

}  // namespace tickferry
