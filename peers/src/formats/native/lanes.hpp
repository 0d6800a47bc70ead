#pragma once
// The first two bytes of a frame in versions 2 and 3 of the native format, as docs/wire-formats.md has them.
#include <cstdint>

#include "tickferry/peer.hpp"

namespace tickferry::detail {

inline constexpr std::uint8_t datagram_header = 0x02;
inline constexpr std::uint8_t salted_header = 0x03;

enum class FrameKind : std::uint8_t {
  reliable,
  sequenced,
  unreliable,
  proof,
  goodbye,
  hello,  // in version 3, the salt
  answer,
  refusal
};

/// A kind of frame on one channel. Each has a counter of its own.
enum class Lane : std::uint8_t {};

constexpr Lane lane_of(FrameKind kind, std::uint8_t channel = 0) noexcept {
  return static_cast<Lane>(static_cast<unsigned>(kind) * max_channels + channel);
}
constexpr FrameKind kind_of(Lane lane) noexcept {
  return static_cast<FrameKind>(static_cast<unsigned>(lane) / max_channels);
}
constexpr bool may_be_lost(FrameKind kind) noexcept {
  return kind == FrameKind::sequenced || kind == FrameKind::unreliable;
}

}  // namespace tickferry::detail
