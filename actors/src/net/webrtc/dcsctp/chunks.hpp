#pragma once
// The layout of an SCTP packet (RFC 9260), for what stands before and behind dcSCTP.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "net/webrtc/big_endian.hpp"

namespace tickferry::detail::sctp {

inline constexpr std::size_t header_size = 12;
/// With DTLS's 37 bytes, a datagram has at most 1,197.
inline constexpr std::size_t largest_packet = 1160;
inline constexpr std::uint16_t stream_count = 64;

enum class ChunkType : std::uint8_t {
  data = 0,
  init = 1,
  init_ack = 2,
  sack = 3,
  heartbeat = 4,
  heartbeat_ack = 5,
  abort = 6,
  shutdown = 7,
  shutdown_ack = 8,
  error = 9,
  cookie_echo = 10,
  cookie_ack = 11,
  shutdown_complete = 14,
  reconfig = 130,
  forward_tsn = 192,
};

/// A chunk, or one of its parameters, which are laid out alike.
struct Chunk {
  ByteView bytes;  // from its header to before its padding

  [[nodiscard]] ChunkType type() const noexcept { return ChunkType{bytes[0]}; }
  [[nodiscard]] ByteView value() const noexcept { return bytes.subspan(4); }
};

/// Removes the first from `rest`. Nothing at the end, or if it is malformed.
inline std::optional<Chunk> take_chunk(ByteView& rest) noexcept {
  const std::size_t size = rest.size() < 4 ? 0 : big_endian_at<std::uint16_t>(rest, 2);
  if (size < 4 || size > rest.size()) return std::nullopt;
  const Chunk chunk{rest.first(size)};
  rest = rest.subspan(std::min((size + 3) / 4 * 4, rest.size()));
  return chunk;
}

}  // namespace tickferry::detail::sctp
