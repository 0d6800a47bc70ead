#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

namespace tickferry::detail {

/// Start-time fair queueing: the next turn goes to whoever has had the least time, and among equals to
/// whoever came first. Each user keeps the mark that its last turn left it.
template <class T>
class FairQueue {
 public:
  using Mark = std::chrono::nanoseconds;

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

  /// Time spent away earns nothing.
  void push(T item, Mark mark) {
    entries_.push_back({std::max(mark, now_), ++arrivals_, item});
    std::push_heap(entries_.begin(), entries_.end());
  }

  T pop() {
    std::pop_heap(entries_.begin(), entries_.end());
    const Entry next = entries_.back();
    entries_.pop_back();
    now_ = next.start;
    return next.item;
  }

  void erase(T item) {
    if (std::erase_if(entries_, [&](const Entry& entry) { return entry.item == item; }) != 0)
      std::make_heap(entries_.begin(), entries_.end());
  }

  /// The mark of the item that was popped last, after a turn of `time`.
  [[nodiscard]] Mark charge(std::chrono::nanoseconds time) noexcept {
    const Mark mark = now_ + std::max(time, Mark{1});
    latest_ = std::max(latest_, mark);
    return mark;
  }

  /// Makes all earlier marks equal.
  void forgive() noexcept { now_ = latest_; }

 private:
  struct Entry {
    Mark start;
    std::uint64_t arrival;
    T item;

    // Reversed, because a heap gives its greatest first.
    bool operator<(const Entry& other) const noexcept {
      return std::tie(other.start, other.arrival) < std::tie(start, arrival);
    }
  };

  std::vector<Entry> entries_;  // a heap
  Mark now_{};
  Mark latest_{};
  std::uint64_t arrivals_ = 0;
};

}  // namespace tickferry::detail
