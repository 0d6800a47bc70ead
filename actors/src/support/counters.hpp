#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// One thread at a time writes it, with no locked instruction; any thread reads it.
class Counter {
 public:
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount) noexcept { set(get() + amount); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// An amount of queued work: batches or frames, and their bytes.
struct QueueDepth {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;

  QueueDepth& operator+=(QueueDepth other) noexcept {
    return *this = {items + other.items, bytes + other.bytes};
  }
  QueueDepth operator+(QueueDepth other) const noexcept { return other += *this; }
  /// Stops at zero, because an observer reads the two sides at different instants.
  QueueDepth operator-(QueueDepth other) const noexcept {
    return {items > other.items ? items - other.items : 0, bytes > other.bytes ? bytes - other.bytes : 0};
  }
  QueueDepth operator/(std::uint64_t divisor) const noexcept { return {items / divisor, bytes / divisor}; }
  [[nodiscard]] bool exceeds(QueueDepth limit) const noexcept {
    return items > limit.items || bytes > limit.bytes;
  }
  [[nodiscard]] bool reaches(QueueDepth limit) const noexcept {
    return items >= limit.items || bytes >= limit.bytes;
  }
};

/// A queue is measured as what has entered less what has left, so that each side writes its own memory.
struct DepthCounter {
  Counter items;
  Counter bytes;

  [[nodiscard]] QueueDepth get() const noexcept { return {items.get(), bytes.get()}; }
  void add(QueueDepth depth) noexcept {
    items.add(depth.items);
    bytes.add(depth.bytes);
  }
};

/// Any thread. Of two threads that each write elsewhere and then add, the later one sees the other's write.
class alignas(cache_line_size) SharedDepth {
 public:
  [[nodiscard]] QueueDepth get() const noexcept {
    return {items_.load(std::memory_order_relaxed), bytes_.load(std::memory_order_relaxed)};
  }
  void add(QueueDepth depth) noexcept {
    items_.fetch_add(depth.items, std::memory_order_acq_rel);
    bytes_.fetch_add(depth.bytes, std::memory_order_relaxed);
  }
  void subtract(QueueDepth depth) noexcept { add({0 - depth.items, 0 - depth.bytes}); }

 private:
  std::atomic<std::uint64_t> items_{0};
  std::atomic<std::uint64_t> bytes_{0};
};

/// What the runtime's `total_*` limits apply to. Any thread.
struct Totals {
  SharedDepth send;
  SharedDepth receive;
  SharedDepth decoded;
  std::atomic<std::size_t> connections{0};
  std::atomic<std::uint64_t> stale_packets{0};  // ever; no limit applies

  /// A connection within its even share of a total limit never waits for the others, nor is it refused.
  [[nodiscard]] QueueDepth share_of(QueueDepth limit) const noexcept {
    const std::size_t count = connections.load(std::memory_order_relaxed);
    return count > 1 ? QueueDepth{(limit.items + count - 1) / count, limit.bytes / count} : limit;
  }
};

}  // namespace tickferry::detail
