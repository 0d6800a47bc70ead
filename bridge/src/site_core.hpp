#pragma once
#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "expiry_index.hpp"
#include "handler.hpp"
#include "job.hpp"
#include "key_table.hpp"
#include "task_table.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// The site's lock is held for tens of nanoseconds, and sleeping on it costs both threads microseconds.
inline void lock_eagerly(std::unique_lock<std::mutex>& lock) {
  constexpr int attempts = 32;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (lock.try_lock()) return;
#if defined(__x86_64__)
    for (int pause = 0; pause < 4; ++pause) __builtin_ia32_pause();
#endif
  }
  lock.lock();
}

struct OffloadCore;

struct Waiter {
  const Job* job;
  std::condition_variable changed{};
};

/// A site's state, which tickets and owners keep alive after the site. Counted by hand: a shared_ptr's
/// control block would have its vtable in whichever plugin happened to use the site first.
/// Fields are grouped by who writes them, so that producers and the game thread share few cache lines.
struct SiteCore {
  SiteCore(const SiteOptions& site_options, const Clock* site_clock, Gate& site_gate,
           ThreadSerialSource serial_source)
      : capacity{site_options.capacity, site_options.capacity_bytes},
        max_deferred{site_options.max_deferred},
        clock{site_clock},
        thread_serial{serial_source},
        gate{&site_gate},
        keys{site_options} {}
  ~SiteCore();

  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  [[nodiscard]] TimePoint now() const noexcept { return read_clock(clock); }
  [[nodiscard]] bool on_game_thread() const noexcept {
    const ThreadSerialSource ask = thread_serial.load(std::memory_order_relaxed);
    return ask != nullptr && game_serial.load(std::memory_order_relaxed) == ask();
  }
  /// Only for a handler that keeps promises, so that those which answer at once go on.
  [[nodiscard]] std::optional<MetLimit> limit_for_promise(const Handler& handler) const noexcept;
  /// With the turns of tasks.
  [[nodiscard]] std::size_t waiting_continuations() const noexcept {
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(queued_continuations.load(), 0));
  }

  DrainResult drain(Duration budget);
  TimePoint expire(TimePoint now);
  std::size_t close();
  /// Once the site is closed: calls the continuations that wait for a drain, unless one is under way.
  void run_continuations();
  SiteStats stats();
  /// False if nobody listens.
  bool report(std::string_view problem) noexcept;

  // With the lock held:
  void bind() noexcept {
    game_thread = std::this_thread::get_id();
    game_serial = thread_serial.load()();
  }
  [[nodiscard]] std::unique_ptr<Status> describe(MetLimit limit);
  /// Opens the gate, unlocks, and wakes the host unless that was done since the last drain began.
  void signal_and_unlock(std::unique_lock<std::mutex>& lock) noexcept;
  void schedule_expiry(TimePoint when);
  void refresh_departures() noexcept;
  [[nodiscard]] std::size_t depth() const noexcept { return admitted - departed_seen; }
  [[nodiscard]] std::size_t depth_bytes() const noexcept { return admitted_bytes - departed_bytes_seen; }
  /// The queued and deferred jobs that are `wanted`, for release_all().
  template <class Predicate>
  std::vector<Job*> retain_jobs(Predicate wanted) {
    std::vector<Job*> found;
    for (const auto* jobs : {&deferred, &batch, &inbox})
      std::copy_if(jobs->begin(), jobs->end(), std::back_inserter(found), wanted);
    for (Job* job : found) detail::retain(*job);
    return found;
  }

  // Seldom written.
  Capacity capacity;
  std::atomic<std::size_t> max_deferred;
  const Clock* const clock;
  std::atomic<ThreadSerialSource> thread_serial;  // null once the DrainSite, and perhaps that code, is gone
  std::atomic<std::uint64_t> game_serial{0};
  std::atomic<std::thread::id> game_thread{};  // a later thread may get it, so it only tells live ones apart
  std::atomic<bool> closed{false};
  std::mutex observer_mutex;  // keeps handlers alive while their counters are read; taken before `mutex`

  alignas(cache_line) std::atomic<std::size_t> references{1};

  // Under the lock.
  alignas(cache_line) std::mutex mutex;
  std::vector<Job*> inbox;
  std::uint64_t submitted = 0;
  std::size_t admitted = 0;
  std::size_t admitted_bytes = 0;
  std::size_t departed_seen = 0;  // stale copies, so depth() errs on the high side until refreshed
  std::size_t departed_bytes_seen = 0;
  std::size_t peak_depth = 0;
  TimePoint next_expiry = never;  // no deadline is earlier
  bool signalled = false;
  bool wake_owed = false;
  std::atomic<bool> waking_itself{false};  // the game thread is in the wake callback
  bool source_notified = false;
  bool drains_ended = false;
  bool awaits_deadlines = false;  // a task does; here, so that other drains touch nothing of `tasks`
  TimePoint source_revisit = never;
  Gate* gate;  // null once the DrainSite is gone
  std::vector<std::unique_ptr<Handler>> handlers;
  std::vector<std::unique_ptr<Handler>> revoked_handlers;  // until their running jobs return
  NamedCounters named_posts;
  DrainSource* source = nullptr;
  std::shared_ptr<SiteDriver> driver;
  std::shared_ptr<const std::function<void()>> wake;
  std::vector<Waiter*> waiters;
  ExpiryIndex expiries;
  KeyTable keys;
  std::uint64_t replayed = 0;
  std::uint64_t wrong_thread_drains = 0;
  std::shared_ptr<const std::function<void(std::string_view)>> error_handler;
  OffloadCore* offload = nullptr;  // counted reference; set once, before its first offloaded job

  // Changed under the lock by the game thread alone, which may therefore read it without.
  alignas(cache_line) std::vector<Job*> batch;
  std::vector<Job*> deferred;  // under the lock
  std::uint64_t drain_calls = 0;
  std::atomic<TaskWatcher*> task_watcher{nullptr};
  DrainSource* drain_source = nullptr;  // during a drain: the source that it began with

  // Written mostly by the game thread.
  alignas(cache_line) std::atomic<std::size_t> departed{0};
  std::atomic<std::size_t> departed_bytes{0};
  alignas(cache_line) OutcomeCounts outcomes;
  std::atomic<std::size_t> game_continuations{0};
  std::atomic<std::ptrdiff_t> queued_continuations{0};  // a revocation may count one out before it is in
  std::atomic<std::size_t> deferred_ended{0};           // since `deferred` was last swept
  std::atomic<std::size_t> promises{0};                 // deferred, and not yet answered
  std::atomic<std::size_t> promise_bytes{0};
  std::atomic<bool> draining{false};
  std::atomic<const Handler*> running{nullptr};
  std::atomic<TimePoint> running_since{};
  std::atomic<std::uint64_t> drained{0};
  std::atomic<std::uint64_t> drain_nanoseconds{0};
  std::vector<Job*> finished;
  Handler posts{.name = "post"};
  Handler packets{.name = "packets"};

  TaskTable tasks{*this};
};

}  // namespace tickferry::detail
