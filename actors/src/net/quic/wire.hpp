#pragma once
// What tickferry puts in QUIC's streams and datagrams. docs/network/quic-wire.md specifies it.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"
#include "tickferry/fault.hpp"

namespace tickferry::detail::quic {

/// For ALPN.
constexpr std::string_view protocol_name(Format format) noexcept {
  return format == Format::raw ? "tickferry-raw/1" : "tickferry/1";
}
/// The server name that asks for a listener's identity.
inline constexpr std::string_view identity_name = "identity.invalid";

/// Of UDP's payload: what a path of 1,280 bytes carries over IPv6.
inline constexpr std::size_t packet_size = 1232;

/// A stream's first byte is its channel, or this.
inline constexpr std::uint8_t control_lane = 32;
/// The first byte of a message there.
enum class Message : std::uint8_t { token, receipts, redirect, patience };
inline constexpr std::size_t largest_message = 16384;
/// So many packets are acknowledged at once, whatever patience their sender has offered.
inline constexpr std::size_t most_awaiting_ack = 10;

/// In a datagram's first byte, above its channel. With any of them, the frame's number follows.
inline constexpr std::uint8_t sequenced_bit = 0x20;
inline constexpr std::uint8_t tracked_bit = 0x40;
inline constexpr std::uint8_t piece_bit = 0x80;  // and then the piece's index, and their count

/// The application's error codes in a close. One below these is the game's own.
inline constexpr std::uint64_t refused_token_code = std::uint64_t{1} << 32U;
inline constexpr std::uint64_t refused_code = refused_token_code + 1;
inline constexpr std::size_t longest_reason = 128;

/// A number of up to 62 bits, as QUIC writes its own.
inline void put_number(Buffer& out, std::uint64_t value) {
  const unsigned doublings = value < 64 ? 0 : value < 16384 ? 1 : value < (1U << 30U) ? 2 : 3;
  const std::size_t size = std::size_t{1} << doublings;
  std::uint8_t* const bytes = out.extend(size);
  for (std::size_t index = 0; index < size; ++index)
    bytes[index] = static_cast<std::uint8_t>(value >> (8 * (size - 1 - index)));
  bytes[0] |= static_cast<std::uint8_t>(doublings << 6U);
}

constexpr std::size_t number_size(std::uint8_t first) noexcept { return std::size_t{1} << (first >> 6U); }

/// Throws Fault if `bytes` end first.
inline std::uint64_t take_number(ByteView& bytes) {
  if (bytes.empty() || bytes.size() < number_size(bytes[0]))
    throw Fault{Cause::bad_header, "a datagram or a control message ends inside a number"};
  const std::size_t size = number_size(bytes[0]);
  std::uint64_t value = bytes[0] & 0x3fU;
  for (const std::uint8_t byte : bytes.subspan(1, size - 1)) value = (value << 8U) | byte;
  bytes = bytes.subspan(size);
  return value;
}

inline Buffer redirect_body(std::string_view url, std::string_view token) {
  Buffer body;
  put_number(body, url.size());
  body.append(bytes_of(url));
  body.append(bytes_of(token));
  return body;
}

}  // namespace tickferry::detail::quic
