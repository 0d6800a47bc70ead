#pragma once
// Not API.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "tickferry/site_stats.hpp"

namespace tickferry::detail {

/// For a counter with one writer, which needs no locked instruction.
inline void add_alone(std::atomic<std::uint64_t>& counter, std::uint64_t amount) noexcept {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

/// Durations in four buckets to each power of two. One thread records; any thread reads.
class Histogram {
 public:
  void record(Duration duration, std::uint64_t times = 1) noexcept {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max(duration, Duration::zero()).count());
    add_alone(buckets_[bucket_of(nanoseconds)], times);
    add_alone(total_, nanoseconds * times);
    if (nanoseconds > max_.load(std::memory_order_relaxed))
      max_.store(nanoseconds, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t count() const noexcept {
    std::uint64_t sum = 0;
    for (const auto& bucket : buckets_) sum += bucket.load(std::memory_order_relaxed);
    return sum;
  }

  [[nodiscard]] Timing timing() const noexcept {
    const std::uint64_t samples = count();
    return {.p50 = at_rank((samples + 1) / 2),
            .p99 = at_rank((samples * 99 + 99) / 100),
            .max = Duration{max_.load(std::memory_order_relaxed)},
            .total = Duration{total_.load(std::memory_order_relaxed)}};
  }

 private:
  static std::size_t bucket_of(std::uint64_t value) noexcept {
    if (value < 8) return value;
    const auto shift = static_cast<std::size_t>(std::bit_width(value)) - 3;
    return shift * 4 + (value >> shift);
  }

  static std::uint64_t top_of(std::size_t bucket) noexcept {
    if (bucket < 8) return bucket;
    return (std::uint64_t{bucket % 4 + 5} << (bucket / 4 - 1)) - 1;
  }

  [[nodiscard]] Duration at_rank(std::uint64_t rank) const noexcept {
    std::size_t bucket = 0;
    for (std::uint64_t seen = 0; bucket + 1 < buckets_.size(); ++bucket) {
      seen += buckets_[bucket].load(std::memory_order_relaxed);
      if (seen >= rank) break;
    }
    return Duration{std::min(top_of(bucket), max_.load(std::memory_order_relaxed))};
  }

  std::atomic<std::uint64_t> total_{0};
  std::atomic<std::uint64_t> max_{0};
  std::array<std::atomic<std::uint64_t>, 248> buckets_{};
};

}  // namespace tickferry::detail
