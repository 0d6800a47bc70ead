#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

/// When a game's latest ticks began, for a loop that comes to a batch some ticks after it was sent.
/// The game thread adds; any thread reads.
class TickLog {
 public:
  void add(std::uint64_t number, TimePoint began) noexcept {
    const std::uint64_t count = count_.load(std::memory_order_relaxed);
    Entry& entry = ring_[count % ring_.size()];
    entry.number.store(number, std::memory_order_relaxed);
    entry.began.store(began, std::memory_order_relaxed);
    count_.store(count + 1, std::memory_order_release);
  }

  /// The number of the last tick that had begun by `time`, or else of the oldest one known.
  [[nodiscard]] std::optional<std::uint64_t> at(TimePoint time) const noexcept {
    const std::uint64_t count = count_.load(std::memory_order_acquire);
    std::optional<std::uint64_t> number;
    // The older half may be written again meanwhile.
    for (std::uint64_t back = 1; back <= count && back <= ring_.size() / 2; ++back) {
      const Entry& entry = ring_[(count - back) % ring_.size()];
      number = entry.number.load(std::memory_order_relaxed);
      if (entry.began.load(std::memory_order_relaxed) <= time) break;
    }
    return number;
  }

 private:
  struct Entry {
    std::atomic<std::uint64_t> number{0};
    std::atomic<TimePoint> began{};
  };

  std::atomic<std::uint64_t> count_{0};
  std::array<Entry, 256> ring_;
};

}  // namespace tickferry::detail
