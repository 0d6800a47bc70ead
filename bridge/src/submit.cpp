// The way in: handlers are registered, and jobs are admitted or refused.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include "job.hpp"
#include "owner_state.hpp"
#include "site_core.hpp"

namespace tickferry::detail {
namespace {

std::string name_of(const std::type_info& type) {
#if __has_include(<cxxabi.h>)
  const std::unique_ptr<char, void (*)(void*)> name{
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free};
  if (name) return name.get();
#endif
  return type.name();
}

/// Whether two type_info objects, perhaps of two shared objects, stand for one type.
bool same_type(const std::type_info& left, const std::type_info& right) {
#ifdef _LIBCPP_VERSION  // its operator== compares addresses
  if (std::strcmp(left.name(), right.name()) != 0) return false;
#else
  if (left != right) return false;
#endif
  // Types that are local to a function or an unnamed namespace can share a name and still differ.
  return left.name()[0] != 'Z' && std::strstr(left.name(), "_GLOBAL__N") == nullptr;
}

Handler* find_handler(SiteCore& site, const std::type_info& message, std::string_view address) {
  for (const auto& handler : site.handlers) {
    if (handler->message == &message && handler->address == address) return handler.get();
  }
  for (const auto& handler : site.handlers) {  // another shared object's copy of the type
    if (handler->address == address && same_type(*handler->message, message)) return handler.get();
  }
  return nullptr;
}

std::optional<MetLimit> limit_for(SiteCore& site, Job& job, std::vector<Job*>& dead) {
  const std::size_t capacity = site.capacity.jobs.load(std::memory_order_relaxed);
  const std::size_t capacity_bytes = site.capacity.bytes.load(std::memory_order_relaxed);
  const auto too_heavy = [&] {
    return job.bytes > capacity_bytes || site.depth_bytes() > capacity_bytes - job.bytes;
  };
  if (site.depth() >= site.peak_depth || too_heavy()) site.refresh_departures();
  if (site.depth() >= capacity) return MetLimit{"capacity", capacity};
  if (too_heavy()) return MetLimit{"capacity_bytes", capacity_bytes};
  if (job.handler->defers) {
    if (const auto limit = site.limit_for_promise(*job.handler)) return limit;
  }
  return job.keyed ? site.keys.limit_for_new(job, job.submitted, dead) : std::nullopt;
}

/// Ended jobs stay in the inbox until a drain passes them, so without drains they must be swept out.
void sweep_inbox(SiteCore& site, std::vector<Job*>& dead) {
  constexpr std::size_t slack = 64;
  if (site.inbox.size() < site.peak_depth * 2 + slack) return;
  if (site.inbox.size() < (site.peak_depth + site.waiting_continuations()) * 2 + slack) return;
  std::erase_if(site.inbox, [&](Job* job) {
    if (job->waiting()) return false;
    site.expiries.erase(*job);
    dead.push_back(job);
    return true;
  });
}

void admit(SiteCore& site, Job& job) {
  site.inbox.push_back(&job);
  job.references.store(job.references.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  site.admitted += 1;
  site.admitted_bytes += job.bytes;
  site.peak_depth = std::max(site.peak_depth, site.depth());
  site.schedule_expiry(job.deadline);
}

void track_owners(Job& job, OwnerState* poster) {
  OwnerState* const handler_owner = job.handler != nullptr ? job.handler->owner : nullptr;
  if (poster != nullptr || handler_owner != nullptr) OwnerState::track(job, poster, handler_owner);
}

/// Ends a job that was never admitted.
void refuse(std::unique_lock<std::mutex>& lock, Job& job, Outcome outcome) {
  job.state.fetch_or(job_state::claimed, std::memory_order_relaxed);  // before a revocation can see it
  lock.unlock();
  job.type->destroy_work(work_of(job));
  settle(job, outcome);
}

struct DiscardJob {
  void operator()(Job* job) const noexcept {
    job->type->destroy_work(work_of(*job));
    free_unused_job(job);
  }
};
/// A job that nothing else knows of yet.
using NewJob = std::unique_ptr<Job, DiscardJob>;

/// Answers a retry with the first attempt. Empty if that is being revoked, and can no longer be compared.
JobRef replay(std::unique_lock<std::mutex>& lock, Job& first, const Job& retry) {
  JobRef attempt = JobRef::share(first);
  lock.unlock();
  const JobScope scope{first};
  if (scope.revoked()) return {};
  if (!first.key->is_repeated_by(*retry.key))
    throw std::invalid_argument{"the idempotency key was first used with a different message"};
  const std::lock_guard counting{first.site->mutex};
  first.site->replayed += 1;
  return attempt;
}

struct DeadJobs {
  ~DeadJobs() { release_all(jobs); }
  std::vector<Job*> jobs;
};

JobRef enter(Origin origin, NewJob fresh, const Submission& submission) {
  SiteCore& site = *origin.site;
  // The game thread had the lock and its fields last. They come while the clock is read.
  for (std::size_t line = 0; line < 3; ++line) prefetch_line(&site.mutex, line * cache_line);
  const OwnerScope scope{origin.owner};
  const TimePoint now = site.now();
  Job& job = *fresh;
  job.site = &site;
  job.submitted = now;
  job.deadline = after(now, submission.timeout);
  job.bytes += std::min(submission.extra_bytes, SIZE_MAX / 2);
  job.keeps_value = submission.keeps_value || job.keyed;

  DeadJobs dead;
  std::unique_lock lock{site.mutex, std::defer_lock};
  lock_eagerly(lock);
  if (site.next_expiry <= now && (!site.driver || site.driver->may_run_host_code())) {
    lock.unlock();
    site.expire(now);
    lock.lock();
  }
  for (;; lock.lock()) {  // again only after a revocation, which then refuses the job
    job.handler = submission.message != nullptr ? find_handler(site, *submission.message, submission.address)
                                                : &site.named_posts.of(submission.name, site.posts);
    Job* const first = job.keyed && !scope.revoked() ? site.keys.find(job, now, dead.jobs) : nullptr;
    if (first == nullptr) break;
    if (JobRef attempt = replay(lock, *first, job)) return attempt;
  }

  const auto refusal = [&]() -> std::optional<Outcome> {
    if (site.closed.load()) return Outcome::closed;
    if (scope.revoked()) return Outcome::cancelled;
    if (job.handler == nullptr) return Outcome::no_handler;
    const std::optional<MetLimit> limit = limit_for(site, job, dead.jobs);
    if (!limit) return std::nullopt;
    job.trouble = site.describe(*limit);
    return Outcome::full;
  }();
  if (job.keyed && !refusal) site.keys.insert(job);
  site.submitted += 1;
  site.retain();
  JobRef ticket{fresh.release()};
  track_owners(job, origin.owner);  // a refused job too, for the sake of its continuations
  if (refusal) {
    refuse(lock, job, *refusal);
    return ticket;
  }

  sweep_inbox(site, dead.jobs);
  admit(site, job);
  site.signal_and_unlock(lock);
  return ticket;
}

}  // namespace

JobRef submit(Origin origin, Job* job, const Submission& submission) {
  return enter(origin, NewJob{job}, submission);
}

JobRef submit_once(Origin origin, Job* job, const Submission& submission, IdempotencyKey key) {
  const OwnerScope scope{origin.owner};  // for the destructors of a job that is not entered
  NewJob fresh{job};
  if (key.text.empty() || key.text.size() > 256)
    throw std::invalid_argument{"an idempotency key has 1 to 256 bytes"};
  if (key.fingerprint == 0 && !key.encoded && !key.contents && !key.copy) {
    const std::string type = name_of(*submission.message);
    throw std::invalid_argument{
        "a retry of this " + type +
        " could not be told from another message. Let it own its data and add `bool operator==(const " +
        type + "&) const = default;`, or set RequestOptions::fingerprint"};
  }
  if (key.copy) job->state.store(job_state::has_copy, std::memory_order_relaxed);
  job->key = std::make_unique<KeyRecord>(std::move(key), origin.owner, submission.extra_bytes, *job);
  job->keyed = true;
  return enter(origin, std::move(fresh), submission);
}

void note_reply_bytes(Job& job, std::size_t bytes) {
  const std::lock_guard lock{job.site->mutex};
  if (job.keyed) job.site->keys.note_reply(job, bytes);
}

void add_handler(Origin origin, const std::type_info& message, std::string name, bool defers,
                 std::function<void(Job&)> call, std::string_view address) {
  const OwnerScope scope{origin.owner};
  auto handler = std::make_unique<Handler>();
  handler->name = name.empty() ? name_of(message) : std::move(name);
  handler->message = &message;
  handler->address = address;
  handler->owner = origin.owner;
  handler->defers = defers;
  handler->call = std::move(call);

  const std::string subject = address.empty() ? name_of(message) : std::string{address};
  const std::lock_guard lock{origin.site->mutex};
  if (scope.revoked()) throw std::logic_error{"a revoked owner cannot handle " + subject};
  if (find_handler(*origin.site, message, address) != nullptr) {
    throw std::logic_error{subject + " already has a handler on this site"};
  }
  origin.site->handlers.push_back(std::move(handler));
}

}  // namespace tickferry::detail
