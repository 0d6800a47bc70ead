// One drain that has work, on the game thread.
#include <algorithm>

#include "job.hpp"
#include "site_core.hpp"

namespace tickferry::detail {
namespace {

/// A packet can take less time than reading the clock. So the clock is read after a stride of packets,
/// which grows while they prove quick and falls back to one when they do not. One job runs between two
/// strides, so they stay short while jobs wait.
constexpr std::size_t max_stride = 256;
constexpr std::size_t max_stride_beside_jobs = 16;
constexpr Duration quick_stride = std::chrono::microseconds{20};

class Drain {
 public:
  explicit Drain(SiteCore& site) : site_{site}, began_{site.now()}, now_{began_} {}

  DrainResult run(std::unique_lock<std::mutex>& lock, Duration budget) {
    begin(lock);
    try {
      work_within(budget);
    } catch (...) {  // from the source: the next drain must not be taken for a nested one
      site_.running.store(nullptr, std::memory_order_release);
      end(lock);
      throw;
    }
    end(lock);
    return result_;
  }

 private:
  void work_within(Duration budget) {
    const TimePoint stop = after(began_, budget);
    if (site_.drain_source != nullptr) {
      result_.peak += site_.drain_source->begin_drain(now_, budget);
      now_ = site_.now();
    }
    do {
      run_next_job();
      if (source_has_work()) deliver_packets();
    } while (now_ < stop && (next_ < site_.batch.size() || source_has_work()));
  }

  void begin(std::unique_lock<std::mutex>& lock) {
    site_.draining.store(true, std::memory_order_relaxed);
    if (site_.awaits_deadlines) {  // first, so that those tasks resume in this drain
      lock.unlock();
      site_.tasks.pass_deadlines();
      lock.lock();
    }
    site_.signalled = false;
    site_.source_notified = false;
    site_.drain_source = site_.source;
    site_.batch.insert(site_.batch.end(), site_.inbox.begin(), site_.inbox.end());
    site_.inbox.clear();
    site_.refresh_departures();
    result_.peak = site_.depth();
    const bool expiry_due = site_.next_expiry <= now_;
    lock.unlock();
    if (expiry_due) {
      site_.expire(now_);
      now_ = site_.now();
    }
  }

  [[nodiscard]] bool source_has_work() const {
    return site_.drain_source != nullptr && site_.drain_source->has_work();
  }

  void run_next_job() {
    while (next_ < site_.batch.size()) {
      Job& job = *site_.batch[next_++];
      if (next_ < site_.batch.size()) prefetch_job(*site_.batch[next_]);
      if (detail::run(job, now_)) {
        any_deferred_ = any_deferred_ || !job.is(job_state::claimed);
        result_.drained += 1;
        return;
      }
      now_ = site_.now();  // ending it may have run a continuation
    }
  }

  void deliver_packets() {
    site_.running_since.store(now_, std::memory_order_relaxed);
    site_.running.store(&site_.packets, std::memory_order_release);
    result_.drained += site_.drain_source->deliver(stride_);
    site_.running.store(nullptr, std::memory_order_release);
    const TimePoint before = std::exchange(now_, site_.now());
    const std::size_t most = next_ < site_.batch.size() ? max_stride_beside_jobs : max_stride;
    stride_ = now_ - before < quick_stride ? std::min(stride_ * 4, most) : 1;
  }

  void end(std::unique_lock<std::mutex>& lock) {
    if (result_.drained != 0) {
      add_alone(site_.drained, result_.drained);
      add_alone(site_.drain_nanoseconds, static_cast<std::uint64_t>((now_ - began_).count()));
    }
    if (site_.drain_source != nullptr) site_.drain_source->note_drain(began_, now_ - began_, result_.drained);
    const DrainSource::Rest rest =
        site_.drain_source != nullptr ? site_.drain_source->end_drain(now_) : DrainSource::Rest{0, never};

    retire_jobs(lock);
    release_all(site_.finished);

    lock_eagerly(lock);
    site_.refresh_departures();
    result_.left = site_.depth() + site_.waiting_continuations() + rest.left;
    site_.source_revisit = rest.revisit;
    site_.schedule_expiry(rest.revisit);
    site_.drain_source = nullptr;
    site_.draining.store(false, std::memory_order_relaxed);
    const bool has_jobs = !site_.batch.empty() || !site_.inbox.empty();
    if (rest.blocked && !has_jobs && site_.waking_itself) {
      site_.signalled = false;  // to wake it now would only bring another such drain, without end
    } else if (has_jobs || rest.left != 0 || site_.source_notified) {
      site_.signal_and_unlock(lock);
    } else if (site_.deferred.empty() && rest.revisit == never && !site_.awaits_deadlines) {
      site_.gate->attention.store(false, std::memory_order_relaxed);
      site_.signalled = false;  // a revisit may have set it meanwhile, and the next job must open the gate
    }
  }

  /// Jobs stay in the batch while it is worked on, so that other threads can still expire or revoke them.
  void retire_jobs(std::unique_lock<std::mutex>& lock) {
    // Deferred jobs are swept once a quarter have ended, so that each drain does not pay for all of them.
    const bool sweep = !site_.deferred.empty() && site_.deferred_ended.load() * 4 >= site_.deferred.size();
    if (next_ == 0 && !sweep) return;
    const auto passed = site_.batch.begin() + static_cast<std::ptrdiff_t>(next_);
    site_.finished.assign(site_.batch.begin(), passed);
    lock_eagerly(lock);
    site_.batch.erase(site_.batch.begin(), passed);
    if (sweep) {
      site_.deferred_ended.exchange(0);
      site_.finished.insert(site_.finished.begin(), site_.deferred.begin(), site_.deferred.end());
      site_.deferred.clear();
    }
    if (any_deferred_ || sweep) {
      std::erase_if(site_.finished, [&](Job* job) {
        if (job->is(job_state::claimed)) return false;
        site_.deferred.push_back(job);
        return true;
      });
    }
    for (const Job* job : site_.finished) site_.expiries.erase(*job);
    lock.unlock();
  }

  SiteCore& site_;
  const TimePoint began_;
  TimePoint now_;
  std::size_t next_ = 0;
  std::size_t stride_ = 1;
  bool any_deferred_ = false;
  DrainResult result_;
};

}  // namespace

DrainResult SiteCore::drain(Duration budget) {
  Drain pass{*this};
  std::unique_lock lock{mutex, std::defer_lock};
  lock_eagerly(lock);
  if (game_serial.load() == 0) bind();
  if (!on_game_thread()) {
    const bool first = wrong_thread_drains++ == 0;
    refresh_departures();
    const DrainResult refused{.peak = depth(), .left = depth(), .wrong_thread = true};
    lock.unlock();
    if (first) report("drain() was called off the game thread and ran nothing; bind() moves the game thread");
    return refused;
  }
  drain_calls += 1;
  if (draining.load(std::memory_order_relaxed)) {
    signalled = false;  // this call may have been the answer to a wake, so the outer drain must wake again
    refresh_departures();
    return {.peak = depth(), .left = depth(), .reentered = true};
  }
  return pass.run(lock, budget);
}

}  // namespace tickferry::detail
