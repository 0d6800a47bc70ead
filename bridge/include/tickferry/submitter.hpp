#pragma once
/// @file
/// Posting jobs, making requests and registering handlers.
#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tickferry/detail/key.hpp"
#include "tickferry/detail/spawn.hpp"
#include "tickferry/ticket.hpp"

namespace tickferry {

/// A message names its reply: `struct Heal { using Reply = int; int player; };`. `void` is allowed.
template <class M>
concept Message = std::move_constructible<M> && requires {
  typename M::Reply;
};

/// `M::Reply handler(M)`; the parameter may be a const or an rvalue reference.
template <class H, class M>
concept DirectHandler = std::invocable<H&, M&&> && std::convertible_to < std::invoke_result_t<H&, M&&>,
typename M::Reply > ;

/// `void handler(M, Promise<M::Reply>)`, which may answer ticks later.
template <class H, class M>
concept DeferringHandler = std::invocable<H&, M&&, Promise<typename M::Reply>> &&
    std::is_void_v<std::invoke_result_t<H&, M&&, Promise<typename M::Reply>>>;

/// Either kind of handler for the message `M`.
template <class H, class M>
concept HandlerFor = DirectHandler<H, M> || DeferringHandler<H, M>;

/// More about one job. Set fields by name, because more may be added.
struct RequestOptions {
  /// Heap memory that the job holds, counted against `capacity_bytes` and, with a key, `max_key_bytes`.
  /// If the strings and containers in a message's public fields hold more, that counts instead.
  /// The site cannot see into a closure, through a pointer or into private members.
  std::size_t extra_bytes = 0;
  /// For request_once(): a digest of the message, which a retry must repeat. 0 is none.
  std::uint64_t fingerprint = 0;
  /// For post(): labels the job's counters, in place of "post". A site keeps the first 128 bytes of its first
  /// 256 names, so name the kind of job, and not each one.
  std::string_view name{};
};

/// The calls that DrainSite and Owner share. Any thread. None of them runs a job, or blocks on one.
/// Use them through those two: this class is not for naming or deriving from.
template <class Self>
class Submitter {
 public:
  /// Runs `callable` in a later drain, unless it has not started within `timeout`.
  template <std::invocable Callable>
  auto post(Callable&& callable, Duration timeout = forever, const RequestOptions& options = {}) {
    using Value = std::decay_t<std::invoke_result_t<std::decay_t<Callable>&>>;
    const detail::Origin from = origin();
    detail::Job* job = detail::make_callable_job<Value>(std::forward<Callable>(callable));
    const detail::Submission submission{
        .timeout = timeout, .extra_bytes = options.extra_bytes, .name = options.name};
    return Ticket<Value>{detail::submit(from, job, submission), &detail::move_value<detail::Stored<Value>>};
  }

  /// Gives `message` to its handler in a later drain, unless it has not started within `timeout`.
  template <Message M>
  Ticket<typename M::Reply> request(M message, Duration timeout, const RequestOptions& options = {}) {
    const detail::Origin from = origin();
    const detail::Submission submission = submission_of(message, timeout, options);
    return {detail::submit(from, detail::make_message_job(std::move(message)), submission),
            &detail::move_value<detail::Stored<typename M::Reply>>};
  }

  /// As request(), but a retry with the same key gets a ticket for the first attempt, with its deadline.
  /// An attempt that never ran is forgotten, so that its retry can run. Keys are separate for each message
  /// type and owner. Cancelling any of those tickets cancels the attempt.
  ///
  /// A copyable message with its own operator== is copied and compared by that, unless it holds a view or has
  /// a fingerprint. Otherwise a struct of up to 12 fields, with no base class, union or C array, is compared
  /// field by field, into standard strings, views, containers, optionals, variants and tuples. Any other type
  /// with no padding and no floating-point number is compared byte by byte. A reference, or a pointer to
  /// bytes, numbers or anything const, needs a fingerprint. Other pointers are compared by address.
  ///
  /// Throws std::invalid_argument if the messages or their fingerprints differ, if no way suits the message
  /// and it has no fingerprint, or if the key is not 1 to 256 bytes long.
  template <Message M>
  Ticket<typename M::Reply> request_once(std::string_view key, M message, Duration timeout,
                                         const RequestOptions& options = {}) {
    using Value = detail::Stored<typename M::Reply>;
    static_assert(std::copy_constructible<Value>, "a retry needs a copy of the reply");
    const detail::Origin from = origin();
    const std::string text{key};  // it may view the message, which is about to move
    detail::IdempotencyKey kept{
        .text = text, .fingerprint = options.fingerprint, .weigh_reply = &detail::heap_bytes_at<Value>};
    detail::remember_message(kept, message);
    const detail::Submission submission = submission_of(message, timeout, options);
    return {
        detail::submit_once(from, detail::make_message_job(std::move(message)), submission, std::move(kept)),
        &detail::copy_value<Value>};
  }

  /// Registers the handler of `M`, which runs on the game thread. `name` labels its counters, and is the
  /// type's name by default. Throws std::logic_error if `M` has a handler, or the owner is revoked.
  template <Message M, HandlerFor<M> Handler>
  void handle(Handler handler, std::string_view name = {}) {
    auto call = [shared = std::make_shared<Handler>(std::move(handler))](detail::Job& job) {
      M& message = detail::object_at<M>(detail::work_of(job));
      if constexpr (DirectHandler<Handler, M>) {
        detail::store_result<typename M::Reply>(job, [&] { return (*shared)(std::move(message)); });
      } else {
        (*shared)(std::move(message), Promise<typename M::Reply>{detail::JobRef::share(job)});
      }
    };
    detail::add_handler(origin(), typeid(M), std::string{name}, !DirectHandler<Handler, M>, std::move(call));
  }

  /// Takes over a Task, or a callable that returns one and is then kept as long as the task. On the game
  /// thread it runs here until it first has to wait; from another, it begins in the next drain. It ends at
  /// the latest when the site closes or the owner is revoked. False, and it never begins, if that has
  /// happened. `name` labels its counters in place of "task", as RequestOptions::name does.
  template <Spawnable Work>
  bool spawn(Work work, std::string_view name = {}) {
    return detail::spawn(origin(), detail::task_frame_of(std::move(work)), name);
  }

 private:
  detail::Origin origin() { return static_cast<Self&>(*this).origin(); }

  template <class M>
  static detail::Submission submission_of(const M& message, Duration timeout, const RequestOptions& options) {
    return {&typeid(M), timeout,
            std::max(options.extra_bytes, detail::heap_bytes_at<M>(std::addressof(message)))};
  }
};

}  // namespace tickferry
