#include "tickferry/detail/offload_queue.hpp"

#include <algorithm>

#include "offload_core.hpp"
#include "owner_state.hpp"
#include "site_core.hpp"

namespace tickferry::detail {
namespace {

std::unique_ptr<Status> refusal_by(const OffloadCore& queue, std::string error) {
  return std::make_unique<Status>(
      Status{.error = std::move(error), .depth = queue.depth, .capacity = queue.capacity});
}

/// Under the queue's lock. Null if there is room.
std::unique_ptr<Status> check_room(const OffloadCore& queue, const Job& job) {
  const auto at = [&](const char* setting, std::size_t limit) {
    return refusal_by(queue,
                      std::string{"the pool is at its limit: "} + setting + " = " + std::to_string(limit));
  };
  if (queue.depth >= queue.capacity) return at("offload.capacity", queue.capacity);
  if (job.bytes > queue.capacity_bytes || queue.depth_bytes > queue.capacity_bytes - job.bytes)
    return at("offload.capacity_bytes", queue.capacity_bytes);
  return nullptr;
}

}  // namespace

JobRef OffloadCore::unlist(Job& job) noexcept {
  waiting.erase(job);
  depth -= 1;
  depth_bytes -= job.bytes;
  return JobRef{&job};
}

void OffloadCore::depart(Job& job) noexcept {
  JobRef listed;  // dropped outside the lock
  const std::lock_guard lock{mutex};
  if (waiting.contains(job)) listed = unlist(job);
}

void OffloadCore::retain_jobs_of(const SiteCore& site, std::vector<Job*>& jobs) {
  const std::lock_guard lock{mutex};
  waiting.for_each([&](Job& job) {
    if (job.site != &site) return;
    jobs.push_back(&job);
    detail::retain(job);
  });
}

OffloadQueue::OffloadQueue() : core_{*new OffloadCore} {}
OffloadQueue::~OffloadQueue() { core_.release(); }

void OffloadQueue::set_limits(std::size_t capacity, std::size_t capacity_bytes) {
  const std::lock_guard lock{core_.mutex};
  core_.capacity = capacity;
  core_.capacity_bytes = capacity_bytes;
}

JobRef OffloadQueue::submit(Origin origin, Job* job, const Submission& submission) {
  SiteCore& site = *origin.site;
  const OwnerScope scope{origin.owner};
  job->site = &site;
  job->offloaded = true;
  job->submitted = site.now();
  job->deadline = after(job->submitted, submission.timeout);
  job->bytes += std::min(submission.extra_bytes, SIZE_MAX / 2);
  site.retain();
  JobRef ticket{job};

  std::unique_ptr<Status> no_room;
  try {
    const std::lock_guard site_lock{site.mutex};
    if (site.offload == nullptr) (site.offload = &core_)->retain();
    OwnerState::track(*job, origin.owner, nullptr);
    const std::lock_guard lock{core_.mutex};
    core_.submitted += 1;
    job->handler = &core_.named.of(submission.name, core_.unnamed);
    const bool may_enter = !site.closed && !scope.revoked();
    if (may_enter) no_room = check_room(core_, *job);
    if (may_enter && !no_room) {
      site.expiries.insert(*job);
      site.schedule_expiry(job->deadline);
      core_.waiting.insert(*job);
      detail::retain(*job);
      site.retain();
      core_.depth_bytes += job->bytes;
      core_.peak_depth = std::max(core_.peak_depth, ++core_.depth);
      return ticket;
    }
  } catch (...) {  // out of memory: the work is still to be destroyed
    withdraw(*job, Outcome::full);
    throw;
  }
  const Outcome refusal = no_room ? Outcome::full : scope.revoked() ? Outcome::cancelled : Outcome::closed;
  withdraw(*job, refusal, std::move(no_room));
  return ticket;
}

void OffloadQueue::refuse(Job& job, std::string error) {
  std::unique_lock lock{core_.mutex};
  std::unique_ptr<Status> refusal = refusal_by(core_, std::move(error));
  lock.unlock();
  withdraw(job, Outcome::full, std::move(refusal));
}

std::size_t OffloadQueue::depth() const {
  const std::lock_guard lock{core_.mutex};
  return core_.depth;
}

JobRef OffloadQueue::take() {
  const std::lock_guard lock{core_.mutex};
  Job* const oldest = core_.waiting.first();
  return oldest != nullptr ? core_.unlist(*oldest) : JobRef{};
}

void OffloadQueue::run(Job& job) noexcept {
  SiteCore& site = *job.site;
  const TimePoint began = site.now();
  if (job.deadline <= began) withdraw(job, Outcome::timed_out);
  if (site.closed) withdraw(job, Outcome::closed);  // the close may have missed it on its way here
  if (!run_here(job)) return;
  const TimePoint ended = site.now();
  const std::lock_guard lock{core_.mutex};
  job.handler->wait.record(began - job.submitted);
  job.handler->run.record(ended - began);
}

const std::string& OffloadQueue::name_of(const Job& job) noexcept { return job.handler->name; }

SiteStats OffloadQueue::stats() const {
  SiteStats result;
  result.outcomes = core_.outcomes.read();
  std::vector<const Handler*> listed{&core_.unnamed};
  std::unique_lock lock{core_.mutex};
  result.submitted = core_.submitted;
  result.depth = core_.depth;
  result.depth_bytes = core_.depth_bytes;
  result.peak_depth = core_.peak_depth;
  if (const Job* oldest = core_.waiting.first()) result.oldest_wait = oldest->site->now() - oldest->submitted;
  core_.named.add_to(listed);
  lock.unlock();
  for (const Handler* handler : listed) result.handlers.push_back(handler->stats());
  return result;
}

}  // namespace tickferry::detail
