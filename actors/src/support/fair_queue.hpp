#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <unordered_set>
#include <vector>

namespace tickferry::detail {

/// Start-time fair queueing: the next turn goes to whoever has had the least time, and among equals to
/// whoever came first.
template <class T>
class FairQueue {
  using Mark = std::chrono::nanoseconds;

 public:
  /// What each user keeps.
  struct Place {
    Mark mark{};  // that its last turn left it
    std::uint64_t arrival = 0;
    bool wanted = false;  // it waits for a turn, or is having one
  };

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size() - erased_.size(); }

  /// Time spent away earns nothing.
  void push(T item, Place& place) {
    entries_.push_back({std::max(place.mark, now_), place.arrival = ++arrivals_, item});
    std::push_heap(entries_.begin(), entries_.end());
  }

  T pop() {
    Entry next{};
    do {
      std::pop_heap(entries_.begin(), entries_.end());
      next = entries_.back();
      entries_.pop_back();
    } while (!erased_.empty() && erased_.erase(next.arrival) != 0);
    now_ = next.start;
    return next.item;
  }

  /// The entry is only noted, until most of them are.
  void erase(const Place& place) {
    erased_.insert(place.arrival);
    if (erased_.size() * 2 <= entries_.size()) return;
    std::erase_if(entries_, [&](const Entry& entry) { return erased_.erase(entry.arrival) != 0; });
    std::make_heap(entries_.begin(), entries_.end());
  }

  /// For the item that was popped last, after a turn of `time`.
  void charge(Place& place, std::chrono::nanoseconds time) noexcept {
    place.mark = now_ + std::max(time, Mark{1});
    latest_ = std::max(latest_, place.mark);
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
  std::unordered_set<std::uint64_t> erased_;
  Mark now_{};
  Mark latest_{};
  std::uint64_t arrivals_ = 0;
};

}  // namespace tickferry::detail
