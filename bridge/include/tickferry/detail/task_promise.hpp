#pragma once
// Not API: what the compiler needs to make a Task of a coroutine. A coroutine only notes what it waits for,
// and returns to the loop in task.cpp. So none resumes another, and the stack stays flat without tail calls.
#include <coroutine>
#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "tickferry/detail/spawn.hpp"
#include "tickferry/ticket.hpp"

namespace tickferry {
template <class T>
class Task;
}

namespace tickferry::detail {

template <class T>
inline constexpr bool is_task<Task<T>> = true;

struct NextTick {};

/// One coroutine of a task.
struct TaskFrame {
  std::coroutine_handle<> handle;  // from the promise
  void* address = nullptr;         // as the coroutine itself gives it
  TaskFrame* caller = nullptr;
  // What it waits for. With neither, that is the next tick.
  TaskFramePointer callee;
  Job* awaited = nullptr;
  std::exception_ptr thrown;

  template <class T>
  static TaskFramePointer take(Task<T>& task) {
    if (!task.frame_) throw std::logic_error{"the task was spawned, awaited or moved from before"};
    return std::move(task.frame_);
  }
};

template <class T>
class TaskPromise;

template <class T>
class TicketAwaiter : public std::suspend_always {
 public:
  TicketAwaiter(TaskFrame& frame, const Ticket<T>& ticket)
      : frame_{frame}, job_{JobRef::share(*ticket.job_)}, take_{ticket.take_} {}

  void await_suspend(std::coroutine_handle<> /*self*/) const { frame_.awaited = &*job_; }
  [[nodiscard]] Reply<T> await_resume() const { return collect_reply<T>(*job_, take_); }

 private:
  TaskFrame& frame_;
  JobRef job_;
  TakeValue take_;
};

template <class T>
class TaskAwaiter : public std::suspend_always {
 public:
  TaskAwaiter(TaskFrame& frame, Task<T>& task) : frame_{frame}, callee_{TaskFrame::take(task)} {}

  void await_suspend(std::coroutine_handle<> /*self*/) noexcept { frame_.callee = std::move(callee_); }
  T await_resume() {
    callee_ = std::move(frame_.callee);
    if (callee_->thrown) std::rethrow_exception(callee_->thrown);
    if constexpr (!std::is_void_v<T>) return std::move(*static_cast<TaskPromise<T>&>(*callee_).value);
  }

 private:
  TaskFrame& frame_;
  TaskFramePointer callee_;
};

class TaskPromiseBase : public TaskFrame {
  struct Start : std::suspend_always {
    explicit Start(TaskFrame& own) noexcept : frame{own} {}
    void await_suspend(std::coroutine_handle<> self) const noexcept { frame.address = self.address(); }
    TaskFrame& frame;
  };

 public:
  TaskPromiseBase() = default;  // an aggregate would be made from the coroutine's arguments

  Start initial_suspend() noexcept { return Start{*this}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { thrown = std::current_exception(); }

  // Nothing else can be awaited, since it might resume the task on another thread.
  template <class T>
  TicketAwaiter<T> await_transform(const Ticket<T>& ticket) {
    return {*this, ticket};
  }
  template <class T>
  [[deprecated(
      "GCC 12 destroys a lambda's captures twice in a statement with co_await; write `auto ticket = "
      "offload(...);` and then `co_await ticket`")]] TicketAwaiter<T>
  await_transform(TicketToName<T>&& ticket) {
    return {*this, ticket};
  }
  template <class T>
  TaskAwaiter<T> await_transform(Task<T>& task) {
    return {*this, task};
  }
  template <class T>
  TaskAwaiter<T> await_transform(Task<T>&& task) {
    return {*this, task};
  }
  std::suspend_always await_transform(NextTick /*tick*/) noexcept { return {}; }
  void await_transform(bool) = delete;  // for a flush, write: co_await connection.flushed()

 protected:
  template <class T>
  Task<T> task_of(TaskPromise<T>& self) noexcept {
    handle = std::coroutine_handle<TaskPromise<T>>::from_promise(self);
    return Task<T>{self};
  }
};

template <class T>
class TaskPromise : public TaskPromiseBase {
 public:
  TaskPromise() = default;
  Task<T> get_return_object() noexcept { return task_of(*this); }
  void return_value(T result) { value.emplace(std::move(result)); }

  std::optional<T> value;
};

template <>
class TaskPromise<void> : public TaskPromiseBase {
 public:
  TaskPromise() = default;
  template <class Void = void>  // Task is not complete yet
  Task<Void> get_return_object() noexcept {
    return task_of<Void>(*this);
  }
  void return_void() noexcept {}
};

}  // namespace tickferry::detail
