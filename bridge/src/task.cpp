// A task's life: its start, running its coroutines until it has to wait, and its end.
#include <cstring>
#include <exception>

#include "owner_state.hpp"
#include "site_core.hpp"
#include "standard_error.hpp"
#include "task_table.hpp"
#include "tickferry/detail/task_promise.hpp"

namespace tickferry::detail {
namespace {

/// GCC 12.2 puts a field before the frame's header if a coroutine has no variable and awaits in a condition
/// (its bug 106188). The handle then finds the right functions, but would give them the wrong address.
struct CoroutineHeader {
  explicit CoroutineHeader(const TaskFrame& frame) {
    std::memcpy(&calls, frame.handle.address(), sizeof calls);
  }
  static bool is_displaced(const TaskFrame& frame) { return frame.address != frame.handle.address(); }

  struct {
    void (*resume)(void*);
    void (*destroy)(void*);
  } calls{};
};

void resume_frame(TaskFrame& frame) {
  frame.awaited = nullptr;
  CoroutineHeader::is_displaced(frame) ? CoroutineHeader{frame}.calls.resume(frame.address)
                                       : frame.handle.resume();
}

/// Innermost first, as an exception would unwind them, and with no recursion.
void destroy_task(TaskState& task) noexcept {
  task.ending = true;
  for (TaskFrame* frame = task.innermost->caller; frame != nullptr; frame = frame->caller)
    frame->callee.reset();
  task.outermost.reset();
  task.site.tasks.alive.fetch_sub(1, std::memory_order_relaxed);
  task.release();
}

/// Inside a catch block.
void report_throw(TaskState& task) noexcept {
  const std::string& name = task.counters.name;
  const bool named = name != "task" && &task.counters != &task.site.posts;
  const std::string text = (named ? "the task " + name : "a task") + " threw: " + current_exception_text();
  task.site.tasks.failed.fetch_add(1, std::memory_order_relaxed);
  if (!task.site.report(text)) write_to_standard_error(text);
  if (task.group != nullptr && !task.ending) task.group->note_throw(text);
}

void run_task(TaskState& task, bool resumes) noexcept;

void take_turn(Job& turn) {
  new (value_of(turn)) NoValue{};
  TaskState& task = *object_at<TaskTurn>(work_of(turn)).task;
  if (task.ending || task.site.closed) return;  // drop_turn() follows
  task.site.tasks.remove(task);
  object_at<TaskTurn>(work_of(turn)).task = nullptr;
  run_task(task, true);
}

void drop_turn(void* work) {
  TaskState* const task = object_at<TaskTurn>(work).task;
  if (task == nullptr) return;
  task->site.tasks.remove(*task);
  destroy_task(*task);
}

/// False if the task has to end instead. After true, it may already be gone.
bool suspend_task(TaskState& task) {
  static constexpr JobType type{sizeof(TaskTurn), sizeof(NoValue), &drop_turn, &destroy_object<NoValue>,
                                &take_turn};
  Job& turn = *allocate_job(type);
  new (work_of(turn)) TaskTurn{};
  turn.site = &task.site;
  turn.handler = &task.counters;
  turn.follower = turn.resumes_task = true;
  task.site.retain();
  const JobRef held{&turn};
  return task.site.tasks.suspend(task, turn, task.innermost->awaited);
}

/// True if it has to wait, and false if it has returned. Throws what the outermost coroutine threw.
bool resume_task(TaskState& task) {
  TaskWatcher* const before = task.site.task_watcher;
  const std::uint64_t mark = before != nullptr ? before->before_resume() : 0;
  for (;;) {
    TaskFrame& frame = *task.innermost;
    resume_frame(frame);
    if (frame.callee) {
      frame.callee->caller = &frame;
      task.innermost = frame.callee.get();
    } else if (!frame.handle.done()) {
      if (TaskWatcher* const watcher = task.site.task_watcher) watcher->after_suspend(mark);
      return true;
    } else if (frame.caller != nullptr) {
      task.innermost = frame.caller;
    } else if (frame.thrown) {
      std::rethrow_exception(frame.thrown);
    } else {
      return false;
    }
  }
}

/// Inside its owner's scope. Unless it `resumes`, it only gets a turn in the next drain.
void run_task(TaskState& task, bool resumes) noexcept {
  try {
    if ((!resumes || resume_task(task)) && suspend_task(task)) return;
  } catch (...) {
    report_throw(task);
  }
  destroy_task(task);
}

}  // namespace

void DestroyTaskFrame::operator()(TaskFrame* frame) const noexcept {
  CoroutineHeader::is_displaced(*frame) ? CoroutineHeader{*frame}.calls.destroy(frame->address)
                                        : frame->handle.destroy();
}

TaskState::TaskState(Origin origin, Handler& its_counters, TaskFramePointer frame) noexcept
    : site{*origin.site},
      owner{origin.owner},
      counters{its_counters},
      outermost{std::move(frame)},
      innermost{outermost.get()} {
  site.retain();
  if (owner != nullptr) owner->retain();
}

TaskState::~TaskState() {
  if (owner != nullptr) owner->release();
  site.release();
}

TaskGroup::~TaskGroup() {
  for (TaskState* task : tasks_) task->ending = true;  // first, since a destructor may drain
  for (TaskState* task : tasks_) {
    task->site.tasks.end(*task);
    task->release();
  }
}

void TaskGroup::add(TaskState& task) {
  if (tasks_.size() == tasks_.capacity()) {
    std::erase_if(tasks_, [](TaskState* old) { return old->ending && (old->release(), true); });
    tasks_.reserve(2 * tasks_.size());
  }
  tasks_.push_back(&task);
  task.retain();
  task.group = this;
}

bool spawn(Origin origin, TaskFramePointer frame, std::string_view name, TaskGroup* group) {
  constexpr std::size_t most_nested_starts = 16;  // tasks that spawn their successors would fill the stack
  SiteCore& site = *origin.site;
  const OwnerScope scope{origin.owner};
  TaskFramePointer scoped = std::move(frame);
  std::unique_lock lock{site.mutex};
  if (site.closed || scope.revoked()) return false;
  Handler& counters = site.named_posts.of(name.empty() ? "task" : name, site.posts);
  lock.unlock();

  auto made = std::make_unique<TaskState>(origin, counters, std::move(scoped));
  if (group != nullptr) group->add(*made);
  site.tasks.alive.fetch_add(1, std::memory_order_relaxed);
  const bool starts_now = site.on_game_thread() && site.tasks.nested_starts < most_nested_starts;
  if (starts_now) ++site.tasks.nested_starts;
  run_task(*made.release(), starts_now);
  if (starts_now) --site.tasks.nested_starts;
  return true;
}

}  // namespace tickferry::detail
