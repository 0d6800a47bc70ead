// How a suspended task comes to its turn, or to its end.
#include "task_table.hpp"

#include <vector>

#include "owner_state.hpp"
#include "site_core.hpp"

namespace tickferry::detail {

bool TaskTable::suspend(TaskState& task, Job& turn, Job* awaited) {
  const bool has_deadline = awaited != nullptr && !is_ready(*awaited) && awaited->deadline != never;
  std::unique_lock lock{site_.mutex};
  if (task.ending || site_.closed || (task.owner != nullptr && task.owner->revoked())) return false;
  if (has_deadline) {
    const auto clock = reinterpret_cast<std::uintptr_t>(awaited->site->clock);
    task.deadline = deadlines_.emplace(std::pair{clock, awaited->deadline}, awaited);
    schedule(*awaited);
    site_.awaits_deadlines = true;
    site_.gate->attention.store(true, std::memory_order_relaxed);
  }
  object_at<TaskTurn>(work_of(turn)).task = &task;
  task.turn = &turn;
  retain(turn);
  turns_.insert(turn);
  if (task.owner != nullptr) OwnerState::track(turn, task.owner, nullptr);
  lock.unlock();

  // The turn is not the ticket's owner's, so it is woken even if that one is revoked.
  if (awaited == nullptr || !add_follower(*awaited, turn)) wake(turn);
  return true;
}

void TaskTable::remove(TaskState& task) noexcept {
  std::unique_lock lock{site_.mutex};
  Job& turn = *std::exchange(task.turn, nullptr);
  turns_.erase(turn);
  if (task.deadline) deadlines_.erase(*std::exchange(task.deadline, std::nullopt));
  site_.awaits_deadlines = !deadlines_.empty();
  lock.unlock();
  release(turn);
}

bool TaskTable::enqueue(Job& turn) {
  // After the last drain, the site's clock may be gone too.
  if (site_.drains_ended || !turn.try_set(job_state::queued, 0, job_state::queued | job_state::claimed))
    return false;
  turn.submitted = site_.now();
  site_.queued_continuations.fetch_add(1, std::memory_order_relaxed);
  site_.inbox.push_back(&turn);
  retain(turn);
  return true;
}

void TaskTable::wake(Job& turn) noexcept {
  std::unique_lock lock{site_.mutex};
  if (enqueue(turn)) site_.signal_and_unlock(lock);
}

void TaskTable::end(TaskState& task) noexcept {
  std::unique_lock lock{site_.mutex};
  task.ending = true;
  if (task.turn == nullptr) return;
  const JobRef turn = JobRef::share(*task.turn);
  lock.unlock();
  withdraw(*turn, Outcome::cancelled);
}

void TaskTable::end_all() {
  std::vector<Job*> turns;
  std::unique_lock lock{site_.mutex};
  turns_.for_each([&](Job& turn) {
    object_at<TaskTurn>(work_of(turn)).task->ending = true;
    turns.push_back(&turn);
    retain(turn);
  });
  lock.unlock();
  for (Job* turn : turns) withdraw(*turn, Outcome::closed);
  release_all(turns);
}

void TaskTable::end_all_in_drains() {
  bool any = false;
  std::unique_lock lock{site_.mutex};
  turns_.for_each([&](Job& turn) {
    object_at<TaskTurn>(work_of(turn)).task->ending = true;
    any = enqueue(turn) || any;
  });
  if (any) site_.signal_and_unlock(lock);
}

void TaskTable::schedule(const Job& awaited) {
  const bool same_clock = awaited.site->clock == site_.clock;
  site_.schedule_expiry(same_clock ? awaited.deadline : after(site_.now(), time_left(awaited)));
}

void TaskTable::pass_deadlines() {
  std::vector<JobRef> late;
  std::unique_lock lock{site_.mutex};
  for (auto entry = deadlines_.begin(); entry != deadlines_.end();) {
    const auto end = deadlines_.upper_bound({entry->first.first, never});
    const TimePoint now = entry->second->site->now();
    for (; entry != end && entry->first.second <= now; ++entry) {
      if (!entry->second->is(job_state::answered)) late.push_back(JobRef::share(*entry->second));
    }
    if (entry != end) schedule(*entry->second);
    entry = end;
  }
  lock.unlock();
  for (const JobRef& job : late) pass_deadline(*job);
}

}  // namespace tickferry::detail
