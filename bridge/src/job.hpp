#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tickferry/detail/job.hpp"

namespace tickferry::detail {

struct Handler;
struct KeyRecord;

/// The bits of Job::state, the one word that decides between run, cancel and timeout.
namespace job_state {
inline constexpr std::uint32_t started = 1U << 0U;
inline constexpr std::uint32_t claimed = 1U << 1U;    // one thread has won the right to end the job
inline constexpr std::uint32_t settled = 1U << 2U;    // and has published the outcome
inline constexpr std::uint32_t overdue = 1U << 3U;    // the deadline came between start and claim
inline constexpr std::uint32_t watched = 1U << 4U;    // a waiter or a continuation must be told
inline constexpr std::uint32_t has_value = 1U << 5U;  // whoever clears it destroys the value
inline constexpr std::uint32_t returned = 1U << 6U;   // a deferring handler has returned
inline constexpr std::uint32_t orphaned = 1U << 7U;   // its promise is gone
inline constexpr std::uint32_t queued = 1U << 8U;     // a continuation that waits for a drain
inline constexpr std::uint32_t has_copy = 1U
                                          << 9U;  // whoever clears it destroys its key's copy of the message
inline constexpr std::uint32_t answered = settled | overdue;
}  // namespace job_state

struct JobLinks {
  Job* previous = nullptr;
  Job* next = nullptr;
};

/// The head of a job's allocation; its work and value follow. A continuation is a job too: a follower.
struct alignas(std::max_align_t) Job {
  std::unique_ptr<Status> trouble;      // for `failed` and `full`
  OwnerState* poster = nullptr;         // counted reference
  OwnerState* handler_owner = nullptr;  // counted reference
  Job* followers = nullptr;             // under the site's lock
  Job* next_follower = nullptr;
  JobLinks posted;   // in its poster's list
  JobLinks handled;  // in the list of its handler's owner, or else of an offload queue or a TaskTable
  std::uint64_t expiry_rank = 0;  // under the site's lock; 0 until the ExpiryIndex has seen it
  std::unique_ptr<KeyRecord> key;

  alignas(std::max_align_t) std::atomic<std::uint32_t> state{0};
  std::atomic<std::uint32_t> references{1};
  const JobType* type = nullptr;  // may point into a plugin: read it only while the work or value lives
  SiteCore* site = nullptr;
  Handler* handler = nullptr;
  TimePoint submitted{};
  TimePoint deadline = never;
  std::size_t bytes = 0;
  std::uint32_t value_offset = 0;
  Outcome outcome = Outcome::closed;
  bool owned : 1 = false;
  bool keyed : 1 = false;  // as `key`, which is in a colder cache line
  bool keeps_value : 1 = false;
  bool follower : 1 = false;
  bool on_game_thread : 1 = false;
  bool resumes_task : 1 = false;  // a follower that is a task's turn
  bool offloaded : 1 = false;

  [[nodiscard]] bool is(std::uint32_t bits) const noexcept {
    return (state.load(std::memory_order_acquire) & bits) != 0;
  }
  [[nodiscard]] bool waiting() const noexcept { return !is(job_state::started | job_state::claimed); }

  /// Sets `bit` if all of `required` are set and none of `forbidden`.
  bool try_set(std::uint32_t bit, std::uint32_t required, std::uint32_t forbidden) noexcept {
    std::uint32_t seen = state.load();  // sequentially consistent: close() pairs it with `closed`
    while ((seen & required) == required && (seen & forbidden) == 0) {
      if (state.compare_exchange_weak(seen, seen | bit)) return true;
    }
    return false;
  }
};

/// Jobs, oldest first, linked through themselves so that joining allocates nothing.
/// Under its holder's lock. It holds no references: a dying job takes itself out.
template <JobLinks Job::*Links>
class JobList {
 public:
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (Job* job = first_; job != nullptr; job = (job->*Links).next) visit(*job);
  }

  [[nodiscard]] Job* first() const noexcept { return first_; }
  /// The job is in no other such list.
  [[nodiscard]] bool contains(const Job& job) const noexcept {
    return first_ == &job || (job.*Links).previous != nullptr;
  }

  void insert(Job& job) noexcept {
    (job.*Links).previous = last_;
    (last_ != nullptr ? (last_->*Links).next : first_) = &job;
    last_ = &job;
  }

  void erase(Job& job) noexcept {
    const auto [previous, next] = std::exchange(job.*Links, {});
    (previous != nullptr ? (previous->*Links).next : first_) = next;
    (next != nullptr ? (next->*Links).previous : last_) = previous;
  }

 private:
  Job* first_ = nullptr;
  Job* last_ = nullptr;
};

/// Asks for a cache line that another core may have written, and that this one is about to write.
inline void prefetch_line([[maybe_unused]] const void* near_to,
                          [[maybe_unused]] std::size_t offset = 0) noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
  asm volatile("prefetchw (%0,%1)" : : "r"(near_to), "r"(offset));
#endif
}

/// A job passes between two cores. Asking for its state and its payload at once makes one round trip of what
/// would be several.
inline void prefetch_job(const Job& job) noexcept {
  constexpr std::size_t small_payload = 24;
  prefetch_line(&job.state);
  prefetch_line(&job + 1, small_payload);
}

inline void retain(Job& job) noexcept { job.references.fetch_add(1, std::memory_order_relaxed); }

// These can run a host's destructors and continuations: never call them under the site's lock.

void release(Job& job) noexcept;
void release_all(std::vector<Job*>& jobs) noexcept;
/// Destroys its value, and its key's copy of the message.
void destroy_kept(Job& job) noexcept;

/// Publishes the outcome of a job that the caller has claimed.
void settle(Job& job, Outcome outcome, bool with_value = false) noexcept;
/// Ends a job that has not started. False if it has, or has ended.
bool withdraw(Job& job, Outcome outcome, std::unique_ptr<Status> trouble = nullptr) noexcept;
/// Ends a job whose handler has returned without replying.
bool abandon(Job& job, Outcome outcome) noexcept;
/// The job's deadline has passed: it ends as `timed_out`, or is marked as still running.
void pass_deadline(Job& job) noexcept;
/// Runs the job unless it has ended or is late. `now` is the time on entry and on return.
bool run(Job& job, TimePoint& now) noexcept;
/// Runs a follower or an offloaded job on this thread. False if it has ended or its owner is revoked.
bool run_here(Job& job) noexcept;
/// Has the job's answer dispatch `turn`, which may be another site's. False if it has an answer already.
bool add_follower(Job& job, Job& turn) noexcept;
/// Runs a follower, or queues it for the game thread. Takes over one reference.
void dispatch_follower(Job& follower) noexcept;

}  // namespace tickferry::detail
