#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "tickferry/detail/packet_type.hpp"

namespace tickferry::detail {

/// The packets since the stopwatch was last read, and which packets may wait for a later reading. One costs
/// a third of a very quick packet. So once a drain has had many of those, up to 31 share a lap, if their
/// types have long been quick. Game thread.
class SharedLap {
 public:
  /// Its type is worked out only if it is asked for.
  struct Entry {
    std::uint64_t connection;
    std::array<std::uint8_t, 2> head;
    Format format;

    [[nodiscard]] std::uint16_t type() const noexcept { return type_of(format, head); }
  };

  [[nodiscard]] std::span<const Entry> packets() const noexcept { return {packets_.data(), size_}; }
  [[nodiscard]] bool may_share(ByteView packet) const noexcept {
    return quick_laps_[packet[0]] >= quick_laps_needed_;
  }
  [[nodiscard]] bool full() const noexcept { return size_ == room_; }
  void add(std::uint64_t connection, Format format, ByteView packet) noexcept {
    packets_[size_++] = {connection, {packet[0], packet.size() > 1 ? packet[1] : std::uint8_t{0}}, format};
  }
  /// While it is empty.
  void keep_for_one() noexcept { room_ = 1; }
  void clear() noexcept {
    size_ = 0;
    room_ = most_packets;
  }

  /// It has ended a quick lap. Types are told apart by their first byte.
  void trust(const Entry& packet) noexcept {
    if (quick_laps_[packet.head[0]] < UINT8_MAX) ++quick_laps_[packet.head[0]];
  }
  void distrust(const Entry& packet) noexcept { quick_laps_[packet.head[0]] = 0; }
  void allow_sharing(bool allowed) noexcept { quick_laps_needed_ = allowed ? UINT8_MAX : UINT32_MAX; }

 private:
  // A prime, so that no pattern of types always ends a lap on the same one.
  static constexpr std::uint32_t most_packets = 31;

  std::uint32_t size_ = 0;
  std::uint32_t room_ = most_packets;
  std::uint32_t quick_laps_needed_ = UINT32_MAX;
  std::array<Entry, most_packets> packets_{};
  std::array<std::uint8_t, 256> quick_laps_{};
};

}  // namespace tickferry::detail
