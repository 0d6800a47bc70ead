#pragma once
/// @file
/// Coroutines for the game thread, which wait for slow work without blocking it.
#include <type_traits>

#include "tickferry/detail/task_promise.hpp"
#include "tickferry/drain_site.hpp"

namespace tickferry {

/// The return type of a coroutine that runs on a game thread. It begins when it is spawned or awaited, and
/// may `co_await` these:
///
/// - A Ticket of any site, which gives its Reply in a later drain, once it is complete or at its deadline.
/// - next_tick().
/// - Another Task, as it would call a function. That gives the other's value, or throws what it threw.
///
/// Move-only. Take parameters by value, unless they outlive the task. GCC 12.2 destroys a lambda's captures
/// and a braced struct's members twice if they are made in a statement that has a `co_await`, so make such a
/// lambda or message in a statement of its own.
template <class T = void>
class [[nodiscard]] Task {
  static_assert(!std::is_reference_v<T>, "a task returns a value, so return a pointer instead");

 public:
  /// @cond
  // For the compiler's and the library's use.
  using promise_type = detail::TaskPromise<T>;
  explicit Task(promise_type& promise) noexcept : frame_{&promise} {}
  /// @endcond

 private:
  friend struct detail::TaskFrame;
  detail::TaskFramePointer frame_;
};

/// `co_await next_tick()` goes on in the next drain of the task's site, and never in the present one.
[[nodiscard]] constexpr detail::NextTick next_tick() noexcept { return {}; }

namespace detail {

#if defined(__clang__)
// Clang 14 cannot compile a coroutine template with this check of UBSan's.
#pragma clang attribute push(__attribute__((no_sanitize("function"))), apply_to = function)
#elif defined(__GNUC__)
// GCC takes the frame for a type that other files share, and so warns if the callable's type is a local one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
/// Its frame keeps the callable, through which a lambda's coroutine reads its captures.
template <class Callable>
Task<void> call_task(Callable callable) {
  auto task = callable();
  static_cast<void>(co_await task);
}
#if defined(__clang__)
#pragma clang attribute pop
#elif defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

template <class Work>
TaskFramePointer task_frame_of(Work work) {
  if constexpr (is_task<Work>) {
    return TaskFrame::take(work);
  } else {
    return task_frame_of(call_task(std::move(work)));
  }
}

}  // namespace detail
}  // namespace tickferry
