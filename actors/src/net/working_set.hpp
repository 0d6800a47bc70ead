#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// The many small allocations that a connection's turn touches. They are cold by its next tick, so the turn
/// before it on its thread fetches them. All of this is only a hint: an address that is stale, or a turn that
/// does not come, does no harm. Its connection's turns write it, and any thread may read it.
class WorkingSet {
 public:
  enum Use : std::uint8_t { reading = 1, writing = 2, both = 3 };

  void clear() noexcept {
    for (List& list : lists_) list.count.store(0, relaxed);
  }
  void add(Use use, const void* memory, std::size_t size) noexcept {
    if (memory == nullptr || size == 0) return;
    const std::size_t offset = offset_in_line(memory);
    const std::size_t lines =
        std::min((offset + size + cache_line_size - 1) / cache_line_size, cache_line_size - 1);
    for (const Use each : {reading, writing}) {
      List& list = list_for(each);
      const std::uint8_t count = list.count.load(relaxed);
      if ((use & each) == 0 || count == list.places.size()) continue;
      list.places[count].store(static_cast<const char*>(memory) - offset + lines, relaxed);
      list.count.store(static_cast<std::uint8_t>(count + 1), relaxed);
    }
  }

 private:
  friend class WorkingSets;
  friend class Lookahead;
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  struct List {
    std::atomic<WorkingSet*> next{nullptr};  // whose turn of this use is likely to follow
    std::atomic<std::uint8_t> count{0};
    std::atomic<std::uint8_t> thread{0};
    std::array<std::atomic<const char*>, 46>
        places{};  // each points into its first line, as far as it has lines

    /// That third of them.
    void fetch(std::size_t third) const noexcept {
      const std::size_t all = count.load(relaxed);
      for (std::size_t index = all * third / 3; index < all * (third + 1) / 3; ++index) {
        const char* const place = places[index].load(relaxed);
        for (std::size_t line = 0; line < offset_in_line(place); ++line)
          prefetch_line(place + (line * cache_line_size));
      }
    }
  };

  static std::size_t offset_in_line(const void* memory) noexcept {
    return reinterpret_cast<std::uintptr_t>(memory) % cache_line_size;
  }
  List& list_for(Use use) noexcept { return lists_[use == reading ? 0 : 1]; }

  std::array<List, 2> lists_;
};

/// Those of one listener's connections, and the order of their turns. None is freed before this is, so they
/// may point at each other. Any thread.
class WorkingSets {
  static constexpr std::size_t threads = 61;  // that it tells apart, by a hash

 public:
  /// The turns for datagrams that have come together follow in their order. One thread.
  class Arrivals {
   public:
    void add(WorkingSet& set) noexcept {
      WorkingSet::List& list = set.list_for(WorkingSet::reading);
      WorkingSet* const before = std::exchange(last_[list.thread.load(WorkingSet::relaxed)], &set);
      if (before == &set) return;
      list.next.store(nullptr, WorkingSet::relaxed);
      if (before != nullptr)
        before->list_for(WorkingSet::reading).next.store(&set, std::memory_order_release);
    }

   private:
    std::array<WorkingSet*, threads> last_{};
  };

  WorkingSet& take() {
    const std::lock_guard lock{mutex_};
    spare_.reserve(all_.size() + 1 > spare_.capacity() ? 2 * (all_.size() + 1) : 0);  // for give_back()
    if (spare_.empty()) return all_.emplace_back();
    WorkingSet& set = *spare_.back();
    spare_.pop_back();
    return set;
  }
  void give_back(WorkingSet& set) noexcept {
    set.clear();
    const std::lock_guard lock{mutex_};
    spare_.push_back(&set);
  }

  /// A game sends to its players in much the same order in each tick.
  void note_writing_turn(WorkingSet& set) noexcept {
    const auto thread =
        static_cast<std::uint8_t>(std::hash<std::thread::id>{}(std::this_thread::get_id()) % threads);
    std::atomic<std::uint8_t>& known = set.list_for(WorkingSet::reading).thread;
    if (known.load(WorkingSet::relaxed) != thread) known.store(thread, WorkingSet::relaxed);
    std::atomic<WorkingSet*>& last = last_writers_[thread].set;
    if (WorkingSet* const before = last.load(std::memory_order_acquire))
      before->list_for(WorkingSet::writing).next.store(&set, std::memory_order_release);
    last.store(&set, std::memory_order_release);
  }

 private:
  struct alignas(cache_line_size) Writer {
    std::atomic<WorkingSet*> set{nullptr};
  };

  std::array<Writer, threads> last_writers_;
  std::mutex mutex_;
  std::deque<WorkingSet> all_;
  std::vector<WorkingSet*> spare_;
};

/// Fetches the next turn's memory a third at a time, since a processor drops requests that come all at once.
/// One turn's thread.
class Lookahead {
 public:
  [[nodiscard]] bool has_begun() const noexcept { return has_begun_; }
  /// It fetches this turn's own too, in case nobody has.
  void begin(WorkingSet& own, WorkingSet::Use use) noexcept {
    const WorkingSet::List& list = own.list_for(use);
    has_begun_ = true;
    for (std::size_t third = 0; third < 3; ++third) list.fetch(third);
    WorkingSet* const next = list.next.load(std::memory_order_acquire);
    if (next == nullptr) return;
    next_ = &next->list_for(use);
    if (WorkingSet* const later = next_->next.load(std::memory_order_acquire))
      prefetch(&later->list_for(use), sizeof *next_);
  }
  void step() noexcept {
    if (next_ != nullptr && thirds_ < 3) next_->fetch(thirds_++);
  }
  void end() noexcept {
    while (next_ != nullptr && thirds_ < 3) step();
    *this = {};
  }

 private:
  const WorkingSet::List* next_ = nullptr;
  std::size_t thirds_ = 0;
  bool has_begun_ = false;
};

}  // namespace tickferry::detail
