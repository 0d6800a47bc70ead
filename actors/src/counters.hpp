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

/// An amount of queued work.
struct Load {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;

  Load& operator+=(Load other) noexcept { return *this = {items + other.items, bytes + other.bytes}; }
  friend Load operator+(Load left, Load right) noexcept { return left += right; }
  /// Stops at zero, because an observer reads the two sides at different instants.
  friend Load operator-(Load left, Load right) noexcept {
    return {left.items > right.items ? left.items - right.items : 0,
            left.bytes > right.bytes ? left.bytes - right.bytes : 0};
  }
  [[nodiscard]] bool exceeds(Load limit) const noexcept { return items > limit.items || bytes > limit.bytes; }
  [[nodiscard]] bool reaches(Load limit) const noexcept {
    return items >= limit.items || bytes >= limit.bytes;
  }
};

/// A queue is measured as what has entered less what has left, so that each side writes its own memory.
struct LoadCounter {
  Counter items;
  Counter bytes;

  [[nodiscard]] Load get() const noexcept { return {items.get(), bytes.get()}; }
  void add(Load load) noexcept {
    items.add(load.items);
    bytes.add(load.bytes);
  }
};

/// Any thread.
class alignas(cache_line_size) SharedLoad {
 public:
  [[nodiscard]] Load get() const noexcept {
    return {items_.load(std::memory_order_relaxed), bytes_.load(std::memory_order_relaxed)};
  }
  void add(Load load) noexcept {
    items_.fetch_add(load.items, std::memory_order_relaxed);
    bytes_.fetch_add(load.bytes, std::memory_order_relaxed);
  }
  void subtract(Load load) noexcept { add({0 - load.items, 0 - load.bytes}); }

 private:
  std::atomic<std::uint64_t> items_{0};
  std::atomic<std::uint64_t> bytes_{0};
};

/// What the runtime's `total_*` limits apply to. Any thread.
struct Totals {
  SharedLoad send;
  SharedLoad receive;
  SharedLoad decoded;
  std::atomic<std::size_t> connections{0};

  /// A total limit falls only on those above an even share of it, so that a hog cannot close the others.
  [[nodiscard]] Load share_of(Load limit) const noexcept {
    const std::size_t count = connections.load(std::memory_order_relaxed);
    return count > 1 ? Load{(limit.items + count - 1) / count, limit.bytes / count} : limit;
  }
};

}  // namespace tickferry::detail
