// A job's life: allocation, the race to end it, running it, and telling those who watch it.
#include "job.hpp"

#include <exception>
#include <stdexcept>

#include "offload_core.hpp"
#include "owner_state.hpp"
#include "site_core.hpp"

namespace tickferry::detail {
namespace {

using namespace job_state;

void depart(Job& job) noexcept {
  SiteCore& site = *job.site;
  if (job.follower) {
    if (job.on_game_thread) site.game_continuations.fetch_sub(1, std::memory_order_relaxed);
    if (job.is(queued)) site.queued_continuations.fetch_sub(1, std::memory_order_relaxed);
    return;
  }
  if (job.offloaded) return site.offload->depart(job);
  site.departed_bytes.fetch_add(job.bytes, std::memory_order_relaxed);
  site.departed.fetch_add(1, std::memory_order_relaxed);
}

void count_outcome(const Job& job, Outcome outcome) noexcept {
  if (!job.follower) (job.offloaded ? job.site->offload->outcomes : job.site->outcomes).add(outcome);
}

void announce(Job& job) noexcept {
  Job* newest = nullptr;
  {
    const std::lock_guard lock{job.site->mutex};
    for (Waiter* waiter : job.site->waiters) {
      if (waiter->job == &job) waiter->changed.notify_one();
    }
    newest = std::exchange(job.followers, nullptr);
  }
  Job* next = nullptr;
  while (newest != nullptr) {  // reversed, so that they run in the order they were given
    Job* const older = std::exchange(newest->next_follower, next);
    next = std::exchange(newest, older);
  }
  while (next != nullptr) dispatch_follower(*std::exchange(next, next->next_follower));
}

void settle_failed(Job& job, std::string error) noexcept {
  if (job.follower) job.site->report("a continuation threw: " + error);
  job.trouble = std::make_unique<Status>(Status{.error = std::move(error)});
  settle(job, Outcome::failed);
}

/// Calls a started job's work and destroys it. Returns what it threw.
std::optional<std::string> call(Job& job) noexcept {
  std::optional<std::string> error;
  try {
    if (job.type->call != nullptr) {
      job.type->call(job);
    } else {
      job.handler->call(job);
    }
  } catch (...) {
    error = current_exception_text();
  }
  job.type->destroy_work(work_of(job));
  return error;
}

void count_out_promise(const Job& job) noexcept {
  job.site->promises.fetch_sub(1, std::memory_order_relaxed);
  job.site->promise_bytes.fetch_sub(job.bytes, std::memory_order_relaxed);
}

/// The handler has returned without an answer, which another thread may be giving now.
void defer(Job& job) noexcept {
  SiteCore& site = *job.site;
  site.promises.fetch_add(1, std::memory_order_relaxed);
  site.promise_bytes.fetch_add(job.bytes, std::memory_order_relaxed);
  const std::uint32_t before = job.state.fetch_or(returned);
  if ((before & settled) != 0) {
    count_out_promise(job);
  } else if ((before & orphaned) != 0) {
    abandon(job, Outcome::dropped);
  } else if (site.closed.load()) {
    abandon(job, Outcome::closed);
  } else {
    job.handler->has_deferred.store(true, std::memory_order_relaxed);
  }
}

void conclude(Job& job, std::optional<std::string> error) noexcept {
  if (error) {
    fail(job, std::move(*error));
  } else if (!job.handler->defers) {
    job.state.fetch_or(claimed);
    settle(job, Outcome::done, true);
  } else if (!job.is(settled)) {
    defer(job);
  }
}

/// Refuses a waiting job whose reply or promise has lost its room to the jobs before it.
void check_room_to_run(Job& job, TimePoint now) noexcept {
  SiteCore& site = *job.site;
  std::optional<MetLimit> limit = site.limit_for_promise(*job.handler);
  if (!limit && !job.keyed) return;
  std::vector<Job*> dead;
  std::unique_lock lock{site.mutex};
  if (!limit) limit = site.keys.limit_for_bytes(0, now, dead);
  std::unique_ptr<Status> refusal = limit ? site.describe(*limit) : nullptr;
  lock.unlock();
  release_all(dead);
  if (refusal) withdraw(job, Outcome::full, std::move(refusal));
}

void end_attempt(Job& job, bool with_value) noexcept {
  SiteCore& site = *job.site;
  std::size_t reply_bytes = job.trouble ? sizeof(Status) + job.trouble->error.size() : 0;
  try {
    if (with_value) reply_bytes = job.key->key.weigh_reply(value_of(job));
  } catch (...) {
    site.report("a reply could not be measured: " + current_exception_text());
  }
  std::vector<Job*> dead;
  std::unique_lock lock{site.mutex};
  site.keys.note_reply(job, reply_bytes);
  site.keys.note_end(job, site.now(), dead);
  lock.unlock();
  release_all(dead);
}

bool start(Job& job, const JobScope& scope) noexcept {
  if (scope.revoked()) withdraw(job, Outcome::cancelled);
  if (!job.try_set(started, 0, started | claimed)) return false;
  depart(job);
  return true;
}

}  // namespace

std::string current_exception_text() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

Job* allocate_job(const JobType& type) {
  constexpr std::size_t alignment = alignof(std::max_align_t);
  const std::size_t value_offset = sizeof(Job) + (type.work_size + alignment - 1) / alignment * alignment;
  auto* job = new (::operator new(value_offset + type.value_size)) Job;
  job->type = &type;
  job->bytes = value_offset + type.value_size;
  job->value_offset = static_cast<std::uint32_t>(value_offset);
  return job;
}

void free_unused_job(Job* job) noexcept {
  job->~Job();
  ::operator delete(job);
}

void* work_of(Job& job) noexcept { return &job + 1; }
void* value_of(Job& job) noexcept { return reinterpret_cast<std::byte*>(&job) + job.value_offset; }

void destroy_kept(Job& job) noexcept {
  if (job.is(has_copy) && (job.state.fetch_and(~has_copy) & has_copy) != 0) job.key->key.copy.reset();
  if (job.is(has_value) && (job.state.fetch_and(~has_value) & has_value) != 0) {
    job.type->destroy_value(value_of(job));
  }
}

void release(Job& job) noexcept {
  const JobScope scope{job};  // before the count drops, so that a revocation cannot miss a dying job
  if (job.references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  destroy_kept(job);
  if (job.owned) {
    const std::lock_guard lock{job.site->mutex};
    OwnerState::untrack(job);
    if (job.offloaded) job.site->expiries.erase(job);
  }
  free_unused_job(&job);
}

void release_all(std::vector<Job*>& jobs) noexcept {
  for (Job* job : jobs) release(*job);
  jobs.clear();
}

void settle(Job& job, Outcome outcome, bool with_value) noexcept {
  job.outcome = outcome;
  if (!job.is(overdue)) count_outcome(job, outcome);
  if (job.keyed) end_attempt(job, with_value);
  const std::uint32_t before = job.state.fetch_or(with_value ? settled | has_value : settled);
  if ((before & returned) != 0) {
    count_out_promise(job);
    job.site->deferred_ended.fetch_add(1, std::memory_order_release);
  }
  if ((before & watched) != 0) announce(job);
}

bool withdraw(Job& job, Outcome outcome, std::unique_ptr<Status> trouble) noexcept {
  const JobScope scope{job};
  if (!job.try_set(claimed, 0, started | claimed)) return false;
  depart(job);
  job.trouble = std::move(trouble);
  job.type->destroy_work(work_of(job));
  settle(job, outcome);
  return true;
}

bool abandon(Job& job, Outcome outcome) noexcept {
  const JobScope scope{job};
  if (!job.try_set(claimed, returned, claimed)) return false;
  settle(job, outcome);
  return true;
}

void pass_deadline(Job& job) noexcept {
  if (withdraw(job, Outcome::timed_out) || !job.try_set(overdue, started, claimed | overdue)) return;
  count_outcome(job, Outcome::still_running);
  announce(job);
}

bool run(Job& job, TimePoint& now) noexcept {
  const JobScope scope{job};
  if (job.deadline <= now) withdraw(job, Outcome::timed_out);
  if (!scope.revoked() && job.waiting()) check_room_to_run(job, now);  // its handler may be gone otherwise
  if (!start(job, scope)) return false;

  SiteCore& site = *job.site;
  site.running_since.store(now, std::memory_order_relaxed);
  site.running.store(job.handler, std::memory_order_release);
  job.handler->wait.record(now - job.submitted);
  conclude(job, call(job));
  const TimePoint began = std::exchange(now, site.now());
  job.handler->run.record(now - began);
  if (site.drain_source != nullptr) site.drain_source->note_job(job.handler->name, began, now - began);
  site.running.store(nullptr, std::memory_order_release);
  return true;
}

bool run_here(Job& job) noexcept {
  const JobScope scope{job};
  if (!start(job, scope)) return false;
  conclude(job, call(job));
  return true;
}

bool add_follower(Job& job, Job& turn) noexcept {
  const std::lock_guard lock{job.site->mutex};
  if ((job.state.fetch_or(watched) & answered) != 0) return false;
  retain(turn);
  turn.site->retain();
  turn.next_follower = std::exchange(job.followers, &turn);
  return true;
}

void dispatch_follower(Job& follower) noexcept {
  SiteCore& site = *follower.site;
  if (follower.resumes_task) {
    const JobRef turn{&follower};
    return site.tasks.wake(follower);
  }
  if (follower.on_game_thread) {
    follower.submitted = site.now();
    std::unique_lock lock{site.mutex};
    if (!site.drains_ended && follower.try_set(queued, 0, claimed)) {
      site.queued_continuations.fetch_add(1, std::memory_order_relaxed);
      site.inbox.push_back(&follower);
      site.signal_and_unlock(lock);
      return;
    }
  }
  run_here(follower);
  release(follower);
}

bool fulfil(Job& job, void (*store)(void*, void*), void* source) {
  const JobScope scope{job};
  // The revocation may be past destroying values, and this one would outlive its code.
  if (scope.revoked()) abandon(job, Outcome::dropped);
  if (!job.try_set(claimed, started, claimed)) return false;
  try {
    store(source, value_of(job));
  } catch (...) {
    settle_failed(job, current_exception_text());
    return true;
  }
  settle(job, Outcome::done, true);
  return true;
}

bool fail(Job& job, std::string error) {
  const JobScope scope{job};
  if (!job.try_set(claimed, started, claimed)) return false;
  settle_failed(job, std::move(error));
  return true;
}

// While the handler is still on the stack it may be unwinding, and its exception is the better answer.
void drop_promise(Job& job) noexcept {
  job.state.fetch_or(orphaned);
  abandon(job, Outcome::dropped);
}

}  // namespace tickferry::detail
