#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "tickferry/detail/packet_type.hpp"

namespace tickferry::detail {

/// The packets since the stopwatch was last read, and which packets may wait for a later reading. One costs
/// a third of a very quick packet. So once a drain has had many of those, up to 16 share a lap, if their
/// types have long been quick. Game thread.
class SharedLap {
 public:
  struct Entry {
    std::uint64_t connection;
    std::uint16_t type;
  };

  [[nodiscard]] std::span<const Entry> packets() const noexcept { return {packets_.data(), size_}; }
  [[nodiscard]] bool may_share(std::uint16_t type) const noexcept {
    return quick_laps_[type] >= quick_laps_needed_;
  }
  [[nodiscard]] bool full() const noexcept { return size_ == packets_.size(); }
  void add(Entry packet) noexcept { packets_[size_++] = packet; }
  void clear() noexcept { size_ = 0; }

  /// A packet that was timed alone was quick.
  void trust(std::uint16_t type) noexcept {
    if (quick_laps_[type] < UINT8_MAX) ++quick_laps_[type];
  }
  void distrust(std::uint16_t type) noexcept { quick_laps_[type] = 0; }
  void allow_sharing(bool allowed) noexcept { quick_laps_needed_ = allowed ? UINT8_MAX : UINT32_MAX; }

 private:
  std::uint32_t size_ = 0;
  std::uint32_t quick_laps_needed_ = UINT32_MAX;
  std::array<Entry, 16> packets_{};
  std::array<std::uint8_t, packet_type_count> quick_laps_{};
};

}  // namespace tickferry::detail
