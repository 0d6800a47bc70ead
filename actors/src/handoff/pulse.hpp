#pragma once
#include <atomic>
#include <cstdint>

#include "tickferry/clock.hpp"
#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// A clock that costs one load to read, and has no thread: those that read the real one anyway set it, so it
/// changes about once a millisecond while the loops are busy. Any thread.
class alignas(cache_line_size) Pulse {
 public:
  [[nodiscard]] std::uint32_t read() const noexcept { return beat_.load(std::memory_order_relaxed); }
  void set(TimePoint now) noexcept {
    const auto beat =
        static_cast<std::uint32_t>(static_cast<std::uint64_t>(now.time_since_epoch().count()) >> 20U);
    if (beat != read()) beat_.store(beat, std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint32_t> beat_{0};
};

}  // namespace tickferry::detail
