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

Outcome refuse_as_full(SiteCore& site, Job& job, const char* setting, std::size_t limit) {
  job.trouble = std::make_unique<Status>(
      Status{.error = std::string{"the site is at its limit: "} + setting + " = " + std::to_string(limit),
             .depth = site.depth(),
             .capacity = site.capacity});
  return Outcome::full;
}

std::optional<Outcome> check_room(SiteCore& site, Job& job) {
  const std::size_t capacity = site.capacity.load(std::memory_order_relaxed);
  const auto too_heavy = [&] {
    return job.bytes > site.capacity_bytes || site.depth_bytes() > site.capacity_bytes - job.bytes;
  };
  if (site.depth() >= site.peak_depth || too_heavy()) site.refresh_departures();
  if (site.depth() >= capacity) return refuse_as_full(site, job, "capacity", capacity);
  if (too_heavy()) return refuse_as_full(site, job, "capacity_bytes", site.capacity_bytes);
  return std::nullopt;
}

/// Ended jobs stay in the inbox until a drain passes them, so without drains they must be swept out.
void sweep_inbox(SiteCore& site, std::vector<Job*>& dead) {
  constexpr std::size_t slack = 64;
  if (site.inbox.size() < site.peak_depth * 2 + slack) return;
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
  job.state.store(job_state::claimed, std::memory_order_relaxed);  // before a revocation can see it
  lock.unlock();
  job.type->destroy_work(work_of(job));
  settle(job, outcome);
}

/// Answers a retry with the first attempt.
JobRef replay(std::unique_lock<std::mutex>& lock, Job* retry, const KeyTable::Entry& first,
              std::uint64_t fingerprint) {
  const bool same = first.fingerprint == fingerprint;
  JobRef attempt = JobRef::share(*first.job);
  if (same) retry->site->replayed += 1;
  lock.unlock();
  retry->type->destroy_work(work_of(*retry));
  free_unused_job(retry);
  if (!same) throw std::invalid_argument{"the idempotency key was first used with a different message"};
  return attempt;
}

struct DeadJobs {
  ~DeadJobs() { release_all(jobs); }
  std::vector<Job*> jobs;
};

}  // namespace

JobRef submit(Origin origin, Job* job, const Submission& submission) {
  SiteCore& site = *origin.site;
  // The game thread had the lock and its fields last. They come while the clock is read.
  for (std::size_t line = 0; line < 3; ++line) prefetch_line(&site.mutex, line * cache_line);
  const OwnerScope scope{origin.owner};
  const TimePoint now = site.now();
  job->site = &site;
  job->submitted = now;
  job->deadline = after(now, submission.timeout);
  job->bytes += std::min(submission.extra_bytes, SIZE_MAX / 2);
  job->keyed = !submission.key.empty();

  DeadJobs dead;
  std::unique_lock lock{site.mutex, std::defer_lock};
  lock_eagerly(lock);
  if (site.next_expiry <= now && (!site.driver || site.driver->may_run_host_code())) {
    lock.unlock();
    site.expire(now);
    lock.lock();
  }
  job->handler = submission.message != nullptr ? find_handler(site, *submission.message, submission.address)
                                               : &site.posts;
  if (job->keyed) {
    const KeyTable::Key key{job->handler, origin.owner, submission.key};
    if (const auto* first = site.keys.find(key, now, dead.jobs)) {
      return replay(lock, job, *first, submission.fingerprint);
    }
  }

  site.submitted += 1;
  site.retain();
  JobRef ticket{job};
  const auto refusal = [&]() -> std::optional<Outcome> {
    if (site.closed.load()) return Outcome::closed;
    if (scope.revoked()) return Outcome::cancelled;
    if (job->handler == nullptr) return Outcome::no_handler;
    if (const auto full = check_room(site, *job)) return full;
    if (job->keyed && !site.keys.make_room(dead.jobs)) {
      return refuse_as_full(site, *job, "max_keys", site.keys.max_keys());
    }
    return std::nullopt;
  }();
  track_owners(*job, origin.owner);  // a refused job too, for the sake of its continuations
  if (refusal) {
    refuse(lock, *job, *refusal);
    return ticket;
  }

  if (job->keyed)
    site.keys.insert({job->handler, origin.owner, std::string{submission.key}}, *job, submission.fingerprint);
  sweep_inbox(site, dead.jobs);
  admit(site, *job);
  site.signal_and_unlock(lock);
  return ticket;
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
