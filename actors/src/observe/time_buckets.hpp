#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "support/counters.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// Counts drains or ticks by their length. The game thread records; any thread reads.
class TimeBuckets {
 public:
  void record(Duration took) noexcept {
    const auto bucket = std::find_if(bounds_us.begin(), bounds_us.end(),
                                     [&](int bound) { return took <= std::chrono::microseconds{bound}; });
    if (took > longest_.load(std::memory_order_relaxed)) longest_.store(took, std::memory_order_relaxed);
    counts_[static_cast<std::size_t>(bucket - bounds_us.begin())].add(1);
  }

  /// Appends the buckets, and returns how many there have been in all.
  std::uint64_t describe(std::vector<BucketCount>& buckets) const {
    std::uint64_t sum = 0;
    const Counter* count = counts_.data();
    for (const int bound : bounds_us) buckets.push_back({bound / 1e6, sum += (count++)->get()});
    return sum + count->get();
  }

  /// The longest since the last call, so it is for one observer: the history.
  Duration take_longest() noexcept { return longest_.exchange({}, std::memory_order_relaxed); }

 private:
  static constexpr std::array bounds_us{100,    250,    500,     1'000,   2'500,   5'000,    10'000,
                                        25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000};

  std::atomic<Duration> longest_{};
  std::array<Counter, bounds_us.size() + 1> counts_;
};

}  // namespace tickferry::detail
