#pragma once
/// @file
/// The queue of work for one game thread.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "tickferry/clock.hpp"
#include "tickferry/owner.hpp"
#include "tickferry/site_options.hpp"
#include "tickferry/site_stats.hpp"
#include "tickferry/submitter.hpp"

namespace tickferry {

namespace detail {
class SiteControl;

/// A number that no other thread ever has, where a std::thread::id passes to a new thread. Never 0.
/// Each copy of the bridge in a process counts for itself, so a site asks only the copy that constructed it.
std::uint64_t this_thread_serial() noexcept;
using ThreadSerialSource = std::uint64_t (*)() noexcept;

/// All that an empty drain touches.
struct Gate {
  std::atomic<bool> attention{true};  // at first, so that the first drain binds the game thread
  std::atomic<std::uint64_t> empty_drains{0};
};
}  // namespace detail

/// What one drain did.
struct DrainResult {
  std::size_t peak = 0;       ///< Jobs and batches that were waiting when the drain began.
  std::size_t drained = 0;    ///< Jobs run, and packets and events delivered.
  std::size_t left = 0;       ///< Jobs, continuations and batches that wait for the next drain.
  bool reentered = false;     ///< Called from inside a drain: nothing ran.
  bool wrong_thread = false;  ///< Called off the game thread with work waiting: nothing ran.
};

/// A bounded queue of work for one game thread, which empties it when it chooses.
/// The game thread is whichever drains first, or calls bind(). Once it has ended, no thread is, until a
/// bind(). Other calls are for any thread.
/// A site starts no thread. It can be `constinit`, and is then usable during static initialization.
class DrainSite : public Submitter<DrainSite> {
 public:
  constexpr DrainSite() noexcept = default;
  constexpr explicit DrainSite(const SiteOptions& options, const Clock* clock = nullptr) noexcept
      : budget_{options.budget}, options_{options}, clock_{clock} {}
  DrainSite(const DrainSite&) = delete;
  DrainSite& operator=(const DrainSite&) = delete;
  /// Closes the site, calls the continuations that still wait for a drain, and destroys its tasks. Tickets,
  /// promises and owners stay usable. Not during a drain, and not after the code that constructed it was
  /// unloaded.
  ~DrainSite();

  /// Game thread. Runs what was waiting when it began, oldest first, until `budget` is spent; at least one
  /// job runs. What a job throws goes to its ticket. On an endpoint's site, jobs alternate with runs of up to
  /// 16 packets. No drain is empty while a deferred reply is outstanding, or a task awaits a deadline.
  DrainResult drain(Duration budget) { return is_empty_drain() ? DrainResult{} : drain_waiting(budget); }
  /// The same, with the budget of its SiteOptions.
  DrainResult drain() {
    return is_empty_drain() ? DrainResult{} : drain_waiting(budget_.load(std::memory_order_relaxed));
  }

  /// Makes the calling thread the game thread. Throws std::logic_error if another one is draining.
  void bind();
  [[nodiscard]] bool on_game_thread() const noexcept;
  [[nodiscard]] bool is_draining() const noexcept;

  /// `wake` is called when a drain becomes necessary, on the thread that made it so, outside all locks.
  /// That is at the first job since the last drain began, and when a budget leaves work behind.
  /// It should signal the game thread and return. What it throws is ignored.
  void on_wake(std::function<void()> wake);

  /// `handler` gets the text of what a task, a continuation or the wake callback throws, on that thread and
  /// outside all locks. With no handler and no Runtime, a task's goes to standard error.
  void on_error(std::function<void(std::string_view)> handler);

  /// Ends the tickets whose deadline has passed, and runs their continuations. Waiting, polling, posting and
  /// draining do so too, and a Runtime calls it on time. Returns the next deadline, or TimePoint::max().
  TimePoint expire();

  /// Ends waiting jobs and deferred replies as `closed`, and refuses new jobs. Returns how many never ran.
  /// On the game thread, outside a drain, it then calls the continuations that wait for one.
  /// Tasks are destroyed here if this is the game thread, and otherwise by its drains.
  std::size_t close();

  [[nodiscard]] SiteStats stats() const;

 private:
  friend class Submitter<DrainSite>;
  friend class Owner;
  friend class detail::SiteControl;

  [[nodiscard]] detail::SiteCore& core() const;
  [[nodiscard]] detail::Origin origin() const { return {&core(), nullptr}; }
  bool is_empty_drain() noexcept {
    if (gate_.attention.load(std::memory_order_relaxed)) return false;
    gate_.empty_drains.store(gate_.empty_drains.load(std::memory_order_relaxed) + 1,
                             std::memory_order_relaxed);
    return true;
  }
  DrainResult drain_waiting(Duration budget);

  mutable detail::Gate gate_;
  std::atomic<Duration> budget_{SiteOptions{}.budget};
  SiteOptions options_;  // those that it was made with
  const Clock* clock_ = nullptr;
  detail::ThreadSerialSource thread_serial_ = &detail::this_thread_serial;
  mutable std::atomic<detail::SiteCore*> core_{nullptr};  // made on first use
};

}  // namespace tickferry
