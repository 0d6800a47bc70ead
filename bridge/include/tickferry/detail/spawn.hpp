#pragma once
// Not API: what the calls named spawn() need to know of tasks. It includes nothing of coroutines.
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tickferry/detail/job.hpp"

namespace tickferry {

namespace detail {

struct TaskFrame;
struct TaskState;

struct DestroyTaskFrame {
  void operator()(TaskFrame* frame) const noexcept;
};
using TaskFramePointer = std::unique_ptr<TaskFrame, DestroyTaskFrame>;

/// True for a Task. Only its own header declares that name, which many hosts have for something else.
template <class T>
inline constexpr bool is_task = false;

/// In tickferry/task.hpp.
template <class Work>
TaskFramePointer task_frame_of(Work work);

/// Tasks of one site that end together. Its game thread, or the one that has ended its drains.
class TaskGroup {
 public:
  /// It is told the text of what a task has thrown.
  explicit TaskGroup(std::function<void(const std::string&)> on_throw) : on_throw_{std::move(on_throw)} {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  /// Destroys its tasks. One that is running is destroyed when it next suspends.
  ~TaskGroup();

  void add(TaskState& task);
  /// The handler may destroy the group.
  void note_throw(const std::string& text) const { std::function{on_throw_}(text); }

 private:
  std::function<void(const std::string&)> on_throw_;
  std::vector<TaskState*> tasks_;  // counted references
};

/// False if the site is closed or the owner is revoked.
bool spawn(Origin origin, TaskFramePointer frame, std::string_view name, TaskGroup* group = nullptr);

}  // namespace detail

/// A Task, or a callable that takes no argument and returns one.
template <class Work>
concept Spawnable = detail::is_task<Work> || detail::is_task<std::invoke_result_t<Work&>>;

}  // namespace tickferry
