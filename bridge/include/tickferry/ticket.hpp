#pragma once
/// @file
/// The two ends of a job: the caller's ticket, and the promise of a handler that answers later.
#include <concepts>
#include <optional>
#include <utility>

#include "tickferry/clock.hpp"
#include "tickferry/detail/job.hpp"
#include "tickferry/reply.hpp"

namespace tickferry {

/// The caller's end of one job. Move-only; it may outlive its site. Any thread, and several at once:
/// one may cancel while another waits.
/// Dropping a ticket does not cancel the job. The value is moved out to whoever collects it first,
/// except after request_once(), which hands out copies. Using an empty ticket throws std::logic_error.
template <class T>
class [[nodiscard]] Ticket {
 public:
  Ticket() = default;
  /// @cond
  // For the library's use.
  Ticket(detail::JobRef job, detail::TakeValue take) noexcept : job_{std::move(job)}, take_{take} {}
  /// @endcond

  /// Whether wait() would return at once.
  [[nodiscard]] bool ready() const { return detail::is_ready(*job_); }

  /// The reply if ready(). After `still_running`, a later call gives the late result.
  [[nodiscard]] std::optional<Reply<T>> poll() {
    if (!ready()) return std::nullopt;
    return detail::collect_reply<T>(*job_, take_);
  }

  /// Blocks until the job ends or its deadline comes. On the site's game thread it does not block:
  /// it withdraws the job and answers `would_deadlock`. Any thread may wait for an offloaded job.
  Reply<T> wait() { return wait_for(std::nullopt); }

  /// As wait(), but gives a job that has started `patience` more, from now, to finish.
  Reply<T> wait_late(Duration patience) { return wait_for(patience); }

  /// True if this call ended the job before it started. After false, the reply says whether it ran.
  bool cancel() { return detail::cancel(*job_); }

  /// Calls `continuation` once, outside all locks, on the thread that completes the ticket, or here if it
  /// is complete. It belongs to the job's owner, and is destroyed without a call if that is revoked.
  /// It must not block, since other timeouts wait behind it. What it throws goes to the runtime's log.
  template <std::invocable<Reply<T>> Continuation>
  void then(Continuation continuation) {
    follow(std::move(continuation), false);
  }

  /// As then(), but on the game thread: in a later drain, which may follow the site's close, or in a close()
  /// on that thread. If the site is destroyed before either, the thread that destroys it makes the call.
  /// False if the site is closed, or if as many continuations as its capacity are waiting.
  template <std::invocable<Reply<T>> Continuation>
  [[nodiscard]] bool then_on_game_thread(Continuation continuation) {
    return follow(std::move(continuation), true);
  }

 private:
  friend class detail::TicketAwaiter<T>;

  Reply<T> wait_for(std::optional<Duration> patience) {
    if (detail::await(*job_, patience)) return detail::collect_reply<T>(*job_, take_);
    Status refused{.outcome = Outcome::would_deadlock, .started = true};
    if constexpr (std::is_void_v<T>) {
      return Reply<T>{std::move(refused)};
    } else {
      return Reply<T>{std::move(refused), std::nullopt};
    }
  }

  template <class Continuation>
  bool follow(Continuation continuation, bool on_game_thread) {
    auto call = [job = detail::JobRef::share(*job_), take = take_, next = std::move(continuation)]() mutable {
      next(detail::collect_reply<T>(*job, take));
    };
    return detail::follow(*job_, detail::make_callable_job<void>(std::move(call)), on_game_thread);
  }

  detail::JobRef job_;
  detail::TakeValue take_ = nullptr;
};

namespace detail {

/// The ticket of a temporary that GCC 12 miscompiles in a statement with `co_await`. Awaiting it there draws
/// a warning.
template <class T>
struct [[nodiscard]] TicketToName : Ticket<T> {
  TicketToName() = default;
  TicketToName(Ticket<T>&& ticket) noexcept : Ticket<T>{std::move(ticket)} {}
};

/// A lambda with captures is the usual class that cannot be assigned.
template <class T, class Work>
using TicketFor =
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
    std::conditional_t<!std::is_trivially_destructible_v<Work> &&
                           (std::is_aggregate_v<Work> || !std::is_move_assignable_v<Work>),
                       TicketToName<T>, Ticket<T>>;
#else
    Ticket<T>;
#endif

}  // namespace detail

/// A deferred reply. Move-only; one thread at a time, any thread; it may outlive its site.
/// Destroying it unanswered gives the caller `dropped`.
template <class T>
class Promise {
 public:
  Promise() = default;
  /// @cond
  // For the library's use.
  explicit Promise(detail::JobRef job) noexcept : job_{std::move(job)} {}
  /// @endcond
  Promise(Promise&&) noexcept = default;
  Promise& operator=(Promise other) noexcept {
    std::swap(job_, other.job_);
    return *this;
  }
  ~Promise() {
    if (job_) detail::drop_promise(*job_);
  }

  /// Answers the caller. False if the job has already ended: it was answered, its site closed or its owner
  /// was revoked.
  bool fulfil(detail::Stored<T> value) {
    using Value = detail::Stored<T>;
    auto store = [](void* source, void* slot) { new (slot) Value(std::move(*static_cast<Value*>(source))); };
    return job_ && detail::fulfil(*job_, store, &value);
  }
  /// The same, where the reply is `void`.
  bool fulfil() requires std::is_void_v<T> { return fulfil(detail::NoValue{}); }

  /// Gives the caller `failed` with this text.
  bool fail(std::string error) { return job_ && detail::fail(*job_, std::move(error)); }

 private:
  detail::JobRef job_;
};

}  // namespace tickferry
