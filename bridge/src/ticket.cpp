// What the holder of a ticket does: wait, collect, cancel and follow.
#include <algorithm>
#include <stdexcept>

#include "job.hpp"
#include "owner_state.hpp"
#include "site_core.hpp"

namespace tickferry {

std::string_view to_string(Outcome outcome) noexcept {
  switch (outcome) {
    case Outcome::done: return "done";
    case Outcome::failed: return "failed";
    case Outcome::full: return "full";
    case Outcome::closed: return "closed";
    case Outcome::cancelled: return "cancelled";
    case Outcome::timed_out: return "timed_out";
    case Outcome::still_running: return "still_running";
    case Outcome::would_deadlock: return "would_deadlock";
    case Outcome::no_handler: return "no_handler";
    case Outcome::dropped: return "dropped";
  }
  return "unknown";
}

namespace detail {
namespace {

using namespace job_state;

/// Sleeps until one of `bits` is set or `deadline` comes.
void sleep_on(Job& job, std::uint32_t bits, TimePoint deadline) {
  SiteCore& site = *job.site;
  Waiter waiter{&job};
  std::unique_lock lock{site.mutex};
  site.waiters.push_back(&waiter);
  job.state.fetch_or(watched);
  while (!job.is(bits) && site.now() < deadline) {
    if (deadline == never) {
      waiter.changed.wait(lock);
    } else if (site.clock != nullptr) {
      waiter.changed.wait_for(lock, foreign_clock_poll);
    } else {
      waiter.changed.wait_until(lock, deadline);
    }
  }
  std::erase(site.waiters, &waiter);
}

/// A drain in progress often answers sooner than a sleep and its wake-up would take, and the wake-up
/// would cost the game thread a system call.
bool answered_shortly(const Job& job) {
  constexpr int attempts = 16;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (job.is(answered)) return true;
    std::this_thread::yield();
  }
  return false;
}

}  // namespace

JobRef JobRef::share(Job& job) noexcept {
  retain(job);
  job.site->retain();
  return JobRef{&job};
}

Job& JobRef::operator*() const {
  if (job_ == nullptr) throw std::logic_error{"the ticket is empty or was moved from"};
  return *job_;
}

void JobRef::drop() noexcept {
  SiteCore* site = job_->site;
  release(*job_);
  site->release();
}

bool is_ready(Job& job) {
  if (job.is(answered)) return true;
  if (job.deadline != never && job.deadline <= job.site->now()) pass_deadline(job);
  return job.is(answered);
}

Duration time_left(const Job& job) {
  return job.deadline == never ? forever : std::max<Duration>(job.deadline - job.site->now(), {});
}

bool await(Job& job, std::optional<Duration> patience) {
  prefetch_job(job);
  prefetch_line(&job);  // and the rest of it, which collecting and freeing touch
  prefetch_line(&job + 1, cache_line - 1);
  if (job.is(settled)) return true;
  SiteCore& site = *job.site;
  if (site.on_game_thread() && !job.offloaded) {
    if (is_ready(job) || withdraw(job, Outcome::would_deadlock)) return true;
    if (!job.is(claimed)) return false;  // otherwise another thread is about to publish the outcome
  }
  const TimePoint late_deadline = patience ? after(site.now(), *patience) : TimePoint::min();
  if (!answered_shortly(job)) {
    sleep_on(job, answered, job.deadline);
    if (!is_ready(job)) sleep_on(job, answered, never);  // claimed, and not yet published
  }
  if (patience) sleep_on(job, settled, late_deadline);
  return true;
}

Status collect(Job& job, TakeValue take, void* destination) {
  if (!job.is(settled)) return {.outcome = Outcome::still_running, .started = true};
  Status status = job.trouble ? *job.trouble : Status{};
  status.outcome = job.outcome;
  status.started = job.is(started);

  const JobScope scope{job};
  if (job.keeps_value) {
    if (!scope.revoked() && job.is(has_value)) take(value_of(job), destination);
  } else if (job.is(has_value) && (job.state.fetch_and(~has_value) & has_value) != 0) {
    const std::unique_ptr<void, void (*)(void*)> value{value_of(job), job.type->destroy_value};
    take(value.get(), destination);
  }
  return status;
}

bool cancel(Job& job) { return !is_ready(job) && withdraw(job, Outcome::cancelled); }

void give_up(Job& job) noexcept {
  if (!withdraw(job, Outcome::closed)) pass_deadline(job);
}

JobRef begin_event(SiteCore& site) {
  static constexpr JobType type{0, 0, nullptr, nullptr, nullptr};
  Job* const event = allocate_job(type);
  event->site = &site;
  event->follower = true;  // which the site does not count
  event->state.store(started, std::memory_order_relaxed);
  site.retain();
  return JobRef{event};
}

void end_event(Job& event, Outcome outcome) noexcept {
  if (event.try_set(claimed, 0, claimed)) settle(event, outcome);
}

bool follow(Job& job, Job* follower, bool on_game_thread) {
  SiteCore& site = *job.site;
  follower->site = &site;
  follower->handler = &site.posts;
  follower->follower = true;
  follower->on_game_thread = on_game_thread;
  const OwnerScope scope{job.poster};
  is_ready(job);

  const bool no_room = on_game_thread && site.game_continuations.fetch_add(1) >= site.capacity.jobs;
  if (no_room || scope.revoked() || (on_game_thread && site.closed.load())) {
    withdraw(*follower, Outcome::closed);
    release(*follower);
    return false;
  }

  std::unique_lock lock{site.mutex};
  if (job.poster != nullptr) OwnerState::track(*follower, job.poster, nullptr);
  if ((job.state.fetch_or(watched) & answered) == 0) {
    follower->next_follower = std::exchange(job.followers, follower);
  } else {
    lock.unlock();
    dispatch_follower(*follower);
  }
  return true;
}

}  // namespace detail
}  // namespace tickferry
