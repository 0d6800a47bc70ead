#pragma once
#include <atomic>
#include <caf/execution_unit.hpp>
#include <caf/resumable.hpp>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "support/counters.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {

/// One worker's runnable actors. Any thread may add one; the worker sleeps while there is none.
/// It is also the execution unit through which a pinned actor is always scheduled.
class RunQueue final : public caf::execution_unit {
 public:
  /// One short piece of work that can wait. False if there was none.
  using Chore = std::function<bool()>;

  /// The worker does chores only while no actor is runnable.
  explicit RunQueue(Chore chore = {}) : chore_{std::move(chore)} {}

  void exec_later(caf::resumable* job) override {
    // Fanning out to actors on the same worker takes no lock.
    if (worker_.load(std::memory_order_relaxed) == std::this_thread::get_id()) return local_.push(job);
    std::unique_lock lock{mutex_};
    incoming_.push_back(job);
    has_incoming_.store(true, std::memory_order_relaxed);
    const bool wake = std::exchange(sleeping_, false);
    lock.unlock();
    if (wake) arrived_.notify_one();
  }

  /// The worker's thread.
  void bind() noexcept { worker_ = std::this_thread::get_id(); }
  /// Any thread, as it ends: a new one may get its id.
  void unbind() noexcept {
    if (worker_.load() == std::this_thread::get_id()) worker_ = std::thread::id{};
  }

  /// The worker's thread.
  caf::resumable* next() {
    while (local_.empty() && !has_incoming_.load(std::memory_order_relaxed) && chore_ && chore_()) {
    }
    if (local_.empty() || has_incoming_.load(std::memory_order_relaxed)) {
      std::unique_lock lock{mutex_};
      while (local_.empty() && incoming_.empty()) {
        sleeping_ = true;
        ++sleeps_;
        arrived_.wait(lock);
      }
      take_incoming();
    }
    return local_.pop();
  }

  /// Any thread: 0 while the worker has work, else a number that lasts as long as this sleep does.
  [[nodiscard]] std::uint64_t current_sleep() {
    const std::lock_guard lock{mutex_};
    return sleeping_ ? sleeps_ : 0;
  }

  /// After the worker has stopped. Null when there is no more.
  caf::resumable* leftover() {
    const std::lock_guard lock{mutex_};
    take_incoming();
    return local_.empty() ? nullptr : local_.pop();
  }

 private:
  void take_incoming() {
    for (caf::resumable* job : incoming_) local_.push(job);
    incoming_.clear();
    has_incoming_.store(false, std::memory_order_relaxed);
  }

  const Chore chore_;
  std::atomic<std::thread::id> worker_{};
  alignas(cache_line_size) Fifo<caf::resumable*> local_;
  alignas(cache_line_size) std::atomic<bool> has_incoming_{false};
  bool sleeping_ = false;
  std::uint64_t sleeps_ = 0;
  std::mutex mutex_;
  std::vector<caf::resumable*> incoming_;
  std::condition_variable arrived_;
};

}  // namespace tickferry::detail
