#pragma once
// Not API: a packet's type is its id in the bedrock and nethernet formats, and otherwise its first byte.
#include <cstddef>
#include <cstdint>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry::detail {

inline constexpr std::size_t packet_type_count = 1024;

/// The packet is not empty. A Bedrock header is read as leniently as any server might, so that no spelling of
/// an id passes its hook. It has no branch, since types follow each other at random.
inline std::uint16_t type_of(Format format, ByteView packet) noexcept {
  const unsigned first = packet[0];
  const unsigned has_id = format == Format::bedrock || format == Format::nethernet ? 1U : 0U;
  const unsigned continues = (first >> 7U) & has_id;
  const unsigned has_second = continues & (packet.size() > 1 ? 1U : 0U);
  return static_cast<std::uint16_t>(first - (continues << 7U) +
                                    (packet[has_second] & 7U) * (has_second << 7U));
}

}  // namespace tickferry::detail
