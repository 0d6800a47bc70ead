// What any thread may do to a whole site: wake, expire, close and count.
#include "site_core.hpp"

#include <algorithm>

namespace tickferry::detail {

void SiteCore::refresh_departures() noexcept {
  departed_seen = departed.load(std::memory_order_relaxed);
  departed_bytes_seen = departed_bytes.load(std::memory_order_relaxed);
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
  if (!signalled && gate != nullptr) {
    gate->attention.store(true, std::memory_order_relaxed);
    signalled = true;
    callback = wake;
  }
  if (callback && driver && !driver->may_run_host_code()) {
    callback = nullptr;
    wake_owed = true;
    driver->expire_at(TimePoint{});
  }
  lock.unlock();
  try {
    if (callback) (*callback)();
  } catch (...) {
    report("the wake callback threw: " + current_exception_text());
  }
}

void SiteCore::report(std::string_view problem) noexcept {
  std::unique_lock lock{mutex};
  const std::shared_ptr<SiteDriver> listener = driver;
  lock.unlock();
  if (listener) listener->report(problem);
}

TimePoint SiteCore::expire(TimePoint now) {
  std::vector<Job*> late;
  std::vector<Job*> dead;
  std::unique_lock lock{mutex};
  if (std::exchange(wake_owed, false)) signalled = false, source_revisit = now;
  const bool revisit = source_revisit <= now;
  if (revisit) source_revisit = never;
  if (next_expiry <= now) {
    next_expiry = never;
    for (const auto* jobs : {&deferred, &batch, &inbox}) expiries.catch_up(*jobs);
    schedule_expiry(std::min(source_revisit, expiries.take_due(now, late)));
  }
  keys.forget_old(now, dead);
  if (revisit) {
    signal_and_unlock(lock);
  } else {
    lock.unlock();
  }

  for (Job* job : late) pass_deadline(*job);
  release_all(late);
  release_all(dead);
  lock.lock();
  return next_expiry;  // read last, because a continuation may have submitted again
}

std::size_t SiteCore::close() {
  std::vector<Job*> jobs;
  {
    const std::lock_guard lock{mutex};
    closed = true;
    for_each_job([&](Job& job) {
      detail::retain(job);
      jobs.push_back(&job);
    });
  }
  std::size_t never_ran = 0;
  for (Job* job : jobs) {
    if (withdraw(*job, Outcome::closed)) {
      never_ran += job->follower ? 0U : 1U;
    } else {
      abandon(*job, Outcome::closed);
    }
  }
  release_all(jobs);
  return never_ran;
}

SiteStats SiteCore::stats() {
  SiteStats result;
  for (std::size_t index = 0; index < outcome_count; ++index) {
    result.outcomes[static_cast<Outcome>(index)] = outcomes[index].load(std::memory_order_relaxed);
  }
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
  listed.reserve(handlers.size() + 1);
  listed.push_back(&posts);
  for (const auto& handler : handlers) listed.push_back(handler.get());
  lock.unlock();  // percentiles take long enough for the game thread to notice

  for (const Handler* handler : listed) {
    result.handlers.push_back(
        {handler->name, handler->run.count(), handler->wait.timing(), handler->run.timing()});
  }
  return result;
}

}  // namespace tickferry::detail
