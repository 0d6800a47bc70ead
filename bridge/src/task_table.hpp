#pragma once
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "job.hpp"
#include "tickferry/detail/spawn.hpp"

namespace tickferry::detail {

/// The tickets that tasks wait for, by their clocks and then by their deadlines.
using AwaitedDeadlines = std::multimap<std::pair<std::uintptr_t, TimePoint>, Job*>;

/// A spawned task. While it is suspended, its *turn* owns it: a continuation that needs no room in the queue.
/// To run the turn resumes the task, and to withdraw it destroys the task, so one atomic state decides.
/// Counted by hand, as a SiteCore is.
struct TaskState {
  TaskState(Origin origin, Handler& its_counters, TaskFramePointer frame) noexcept;
  TaskState(const TaskState&) = delete;
  TaskState& operator=(const TaskState&) = delete;
  ~TaskState();

  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  SiteCore& site;           // counted reference
  OwnerState* const owner;  // counted reference
  Handler& counters;
  std::atomic<std::size_t> references{1};
  std::atomic<bool> ending{false};  // it never resumes again

  // For whoever runs or destroys it.
  TaskFramePointer outermost;
  TaskFrame* innermost;
  TaskGroup* group = nullptr;  // gone if it is `ending`

  // Under the site's lock, while it is suspended.
  Job* turn = nullptr;  // counted reference
  std::optional<AwaitedDeadlines::iterator> deadline;
};

/// The work of a turn.
struct TaskTurn {
  TaskState* task = nullptr;
};

/// A site's suspended tasks. Any thread, and not under the site's lock unless a call says so.
class TaskTable {
 public:
  explicit TaskTable(SiteCore& site) noexcept : site_{site} {}

  /// Gives the task to `turn`, which is queued once `awaited` has an answer, or now if that is null.
  /// False, and nothing is done, if the task has to end.
  bool suspend(TaskState& task, Job& turn, Job* awaited);
  /// Its turn has started or is withdrawn.
  void remove(TaskState& task) noexcept;
  /// Queues a turn, unless that was done or it has ended.
  void wake(Job& turn) noexcept;

  /// Destroys the task here, or if it is running, when it next suspends.
  void end(TaskState& task) noexcept;
  /// Destroys the suspended tasks here.
  void end_all();
  /// Has the next drains do that.
  void end_all_in_drains();

  /// Nobody else may be looking after the site that an awaited ticket belongs to.
  void pass_deadlines();

  std::atomic<std::size_t> alive{0};
  std::atomic<std::uint64_t> failed{0};
  std::size_t nested_starts = 0;  // the game thread's

 private:
  // Under the site's lock.
  bool enqueue(Job& turn);
  void schedule(const Job& awaited);

  SiteCore& site_;
  // Under the site's lock.
  JobList<&Job::handled> turns_;
  AwaitedDeadlines deadlines_;
};

}  // namespace tickferry::detail
