// What any thread may do to a whole site: wake, expire, close and count.
#include "site_core.hpp"

#include "offload_core.hpp"

namespace tickferry::detail {

SiteCore::~SiteCore() {
  if (offload != nullptr) offload->release();
}

void SiteCore::refresh_departures() noexcept {
  departed_seen = departed.load(std::memory_order_relaxed);
  departed_bytes_seen = departed_bytes.load(std::memory_order_relaxed);
}

std::optional<MetLimit> SiteCore::limit_for_promise(const Handler& handler) const noexcept {
  if (!handler.has_deferred.load(std::memory_order_relaxed)) return std::nullopt;
  if (const std::size_t most = max_deferred; promises >= most) return MetLimit{"max_deferred", most};
  if (const std::size_t most = capacity.bytes; promise_bytes >= most)
    return MetLimit{"for deferred replies, capacity_bytes", most};
  return std::nullopt;
}

std::unique_ptr<Status> SiteCore::describe(MetLimit limit) {
  refresh_departures();
  return std::make_unique<Status>(Status{.error = std::string{"the site is at its limit: "} + limit.setting +
                                                  " = " + std::to_string(limit.value),
                                         .depth = depth(),
                                         .capacity = capacity.jobs});
}

void SiteCore::schedule_expiry(TimePoint when) {
  if (when >= next_expiry) return;
  next_expiry = when;
  if (driver) driver->expire_at(when);
}

void SiteCore::signal_and_unlock(std::unique_lock<std::mutex>& lock) noexcept {
  std::shared_ptr<const std::function<void()>> callback;
  // The thread that owes a wake may be stuck in a continuation.
  if (wake_owed && driver && driver->may_run_host_code()) wake_owed = signalled = false;
  if (!signalled && !drains_ended) {
    gate->attention.store(true, std::memory_order_relaxed);
    signalled = true;
    callback = wake;
  }
  if (callback && driver && !driver->may_run_host_code()) {
    callback = nullptr;
    wake_owed = true;
    driver->expire_at(TimePoint{});
  }
  const bool outermost = callback && on_game_thread() && !waking_itself.exchange(true);
  lock.unlock();
  try {
    if (callback) (*callback)();
  } catch (...) {
    report("the wake callback threw: " + current_exception_text());
  }
  if (outermost) waking_itself = false;
}

bool SiteCore::report(std::string_view problem) noexcept {
  std::unique_lock lock{mutex};
  const std::shared_ptr<SiteDriver> listener = driver;
  const auto handler = error_handler;
  lock.unlock();
  if (listener) listener->report(problem);
  try {
    if (handler) (*handler)(problem);
  } catch (...) {  // there is nobody left to tell
  }
  return listener || handler;
}

TimePoint SiteCore::expire(TimePoint now) {
  std::vector<Job*> late;
  std::unique_lock lock{mutex};
  if (std::exchange(wake_owed, false)) signalled = false, source_revisit = now;
  const bool revisit = source_revisit <= now;
  if (revisit) source_revisit = never;
  const bool for_tasks = awaits_deadlines && next_expiry <= now;
  if (next_expiry <= now) {
    next_expiry = never;
    for (const auto* jobs : {&deferred, &batch, &inbox}) expiries.catch_up(*jobs);
    schedule_expiry(std::min(source_revisit, expiries.take_due(now, late)));
  }
  if (revisit) {
    signal_and_unlock(lock);
  } else {
    lock.unlock();
  }

  for (Job* job : late) pass_deadline(*job);
  release_all(late);
  if (for_tasks) tasks.pass_deadlines();
  lock.lock();
  return next_expiry;  // read last, because a continuation may have submitted again
}

std::size_t SiteCore::close() {
  std::unique_lock lock{mutex};
  closed = true;
  std::vector<Job*> jobs = retain_jobs([](const Job* job) { return !job->follower; });
  if (offload != nullptr) offload->retain_jobs_of(*this, jobs);
  lock.unlock();
  std::size_t never_ran = 0;
  for (Job* job : jobs) {
    if (withdraw(*job, Outcome::closed)) {
      never_ran += 1;
    } else {
      abandon(*job, Outcome::closed);
    }
  }
  release_all(jobs);
  if (on_game_thread()) {
    run_continuations();
    tasks.end_all();
  } else {
    tasks.end_all_in_drains();
  }
  return never_ran;
}

// They stay in their queues, where a later drain passes them as it does any job that has ended.
void SiteCore::run_continuations() {
  std::unique_lock lock{mutex};
  if (draining.load(std::memory_order_relaxed)) return;
  std::vector<Job*> waiting =
      retain_jobs([](const Job* job) { return job->follower && !job->resumes_task && job->waiting(); });
  if (waiting.empty()) return;
  draining.store(true, std::memory_order_relaxed);
  lock.unlock();
  for (Job* follower : waiting) run_here(*follower);
  release_all(waiting);
  lock.lock();
  draining.store(false, std::memory_order_relaxed);
  signal_and_unlock(lock);  // a nested drain may have used up the wake
}

SiteStats SiteCore::stats() {
  SiteStats result;
  result.outcomes = outcomes.read();
  result.tasks = tasks.alive.load(std::memory_order_relaxed);
  result.tasks_failed = tasks.failed.load(std::memory_order_relaxed);
  result.drained = drained.load(std::memory_order_relaxed);
  result.drain_time = Duration{drain_nanoseconds.load(std::memory_order_relaxed)};
  const TimePoint time = now();

  const std::lock_guard observing{observer_mutex};
  std::unique_lock lock{mutex};
  refresh_departures();
  result.drain_calls = drain_calls + gate->empty_drains.load(std::memory_order_relaxed);
  result.wrong_thread_drains = wrong_thread_drains;
  result.submitted = submitted;
  result.replayed = replayed;
  result.keys = keys.size();
  result.key_bytes = keys.bytes();
  result.deferred = promises.load(std::memory_order_relaxed);
  result.depth = depth();
  result.depth_bytes = depth_bytes();
  result.peak_depth = peak_depth;
  for (const auto* jobs : {&batch, &inbox}) {
    const auto oldest =
        std::find_if(jobs->begin(), jobs->end(), [](const Job* job) { return job->waiting(); });
    if (oldest != jobs->end()) result.oldest_wait = std::max(result.oldest_wait, time - (*oldest)->submitted);
  }
  if (const Handler* handler = running.load(std::memory_order_acquire)) {
    result.running = handler->name;
    result.running_for = std::max(time - running_since.load(std::memory_order_relaxed), Duration::zero());
  }
  std::vector<const Handler*> listed;
  listed.reserve(1 + handlers.size());
  listed.push_back(&posts);
  for (const auto& handler : handlers) listed.push_back(handler.get());
  named_posts.add_to(listed);
  lock.unlock();  // percentiles take long enough for the game thread to notice

  for (const Handler* handler : listed) result.handlers.push_back(handler->stats());
  return result;
}

}  // namespace tickferry::detail
