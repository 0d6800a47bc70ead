#pragma once
// Not API: a batch is packets, each behind its length as a varint.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

inline constexpr std::size_t max_varint_size = 5;
/// From this size, a packet is worth a frame of its own and a place in the compression cache.
inline constexpr std::size_t large_packet = 2048;

constexpr std::size_t varint_size(std::size_t value) noexcept {
  std::size_t size = 1;
  for (; value >= 0x80; value >>= 7U) ++size;
  return size;
}

inline std::uint8_t* write_varint(std::uint8_t* out, std::size_t value) noexcept {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<std::uint8_t>(value | 0x80U);
  *out++ = static_cast<std::uint8_t>(value);
  return out;
}

/// Takes a varint off the front of `bytes`. Nothing if it is cut off or exceeds 32 bits.
inline std::optional<std::uint32_t> read_varint(ByteView& bytes) noexcept {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < max_varint_size && index < bytes.size(); ++index) {
    value |= std::uint64_t{bytes[index] & 0x7fU} << (7 * index);
    if (bytes[index] >= 0x80) continue;
    if (value > UINT32_MAX) break;
    bytes = bytes.subspan(index + 1);
    return static_cast<std::uint32_t>(value);
  }
  return std::nullopt;
}

constexpr std::size_t framed_size(ByteView packet) noexcept {
  return varint_size(packet.size()) + packet.size();
}

constexpr bool is_short(ByteView packet) noexcept { return packet.size() >= 8 && packet.size() <= 32; }

/// Most game packets are so short that calling memcpy, or one wrong guess at a branch, would cost more than
/// the copy. So those are four moves that may overlap. In a large file GCC would make it a call, which costs
/// a send a tenth more.
[[gnu::always_inline]] inline std::uint8_t* write_packet(std::uint8_t* out, ByteView packet) noexcept {
  const std::size_t size = packet.size();
  if (!is_short(packet)) [[unlikely]] {
    out = write_varint(out, size);
    std::memcpy(out, packet.data(), size);
    return out + size;
  }
  *out++ = static_cast<std::uint8_t>(size);
  const auto move = [&](std::size_t at) { std::memcpy(out + at, packet.data() + at, 8); };
  const std::size_t inner = (size - 1) / 16 * 8;
  move(0);
  move(inner);
  move(size - 8 - inner);
  move(size - 8);
  return out + size;
}

/// Takes the first packet off a batch that was checked and is not empty.
inline ByteView take_packet(ByteView& batch) noexcept {
  const std::uint8_t* cursor = batch.data();
  std::size_t size = *cursor & 0x7fU;
  for (unsigned shift = 7; *cursor++ >= 0x80; shift += 7) size |= std::size_t{*cursor & 0x7fU} << shift;
  batch = {cursor + size, batch.data() + batch.size()};
  return {cursor, size};
}

/// The same, with its length in front.
inline ByteView take_framed(ByteView& batch) noexcept {
  const std::uint8_t* begin = batch.data();
  take_packet(batch);
  return {begin, batch.data()};
}

constexpr bool may_be_lost(Reliability reliability) noexcept {
  return reliability >= Reliability::unreliable_sequenced;
}

/// Whether two packets can travel in one frame. With `exact`, they must also agree on `compressible`.
constexpr bool share_batch(SendOptions first, SendOptions second, bool exact) noexcept {
  return first.reliability == second.reliability && first.channel == second.channel &&
         (!exact || first.compressible == second.compressible);
}

constexpr bool worth_compressing(std::size_t batch_bytes, std::size_t incompressible_bytes) noexcept {
  return (batch_bytes - incompressible_bytes) * 5 > batch_bytes;
}

/// A received batch whose lengths were all checked.
struct CheckedBatch {
  ByteView bytes;
  std::size_t packets = 0;
};

/// A limit with the setting to name when it is met.
struct NamedLimit {
  std::size_t value;
  std::string_view setting;  // a literal

  /// Such as "limits.max_batch = 16777216".
  [[nodiscard]] std::string text() const { return std::string{setting} + " = " + std::to_string(value); }
};

/// Throws Fault unless `bytes` is a batch within the limits.
CheckedBatch check_batch(ByteView bytes, NamedLimit max_batch, NamedLimit max_packets);

}  // namespace tickferry::detail
