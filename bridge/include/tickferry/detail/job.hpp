#pragma once
// Not API: the untyped half of the ticket and site templates.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "tickferry/clock.hpp"
#include "tickferry/reply.hpp"

namespace tickferry::detail {

struct Job;
struct SiteCore;
class OwnerState;
template <class T>
class TicketAwaiter;

/// All that is typed about a job. A job has no vtable, so it can outlive the plugin that made it.
struct JobType {
  std::size_t work_size;
  std::size_t value_size;
  void (*destroy_work)(void*);
  void (*destroy_value)(void*);
  void (*call)(Job&);  // null for a message, which has a handler instead
};

struct Origin {
  SiteCore* site;
  OwnerState* owner;
};

struct Submission {
  const std::type_info* message = nullptr;
  Duration timeout = forever;
  std::size_t extra_bytes = 0;
  std::string_view address{};  // among the handlers of one message type, as C has only one
  bool keeps_value = false;    // whoever collects it takes a copy
  std::string_view name{};     // of a posted job
};

Job* allocate_job(const JobType& type);
void free_unused_job(Job* job) noexcept;
void* work_of(Job& job) noexcept;
void* value_of(Job& job) noexcept;

/// Keeps a job and its site's core alive.
class JobRef {
 public:
  JobRef() = default;
  /// Takes over one reference to the job and one to its core.
  explicit JobRef(Job* job) noexcept : job_{job} {}
  JobRef(JobRef&& other) noexcept : job_{std::exchange(other.job_, nullptr)} {}
  JobRef& operator=(JobRef other) noexcept {
    std::swap(job_, other.job_);
    return *this;
  }
  ~JobRef() {
    if (job_ != nullptr) drop();
  }

  static JobRef share(Job& job) noexcept;
  explicit operator bool() const noexcept { return job_ != nullptr; }
  /// Throws std::logic_error when empty.
  Job& operator*() const;

 private:
  void drop() noexcept;

  Job* job_ = nullptr;
};

/// Takes over `job`, whose work is constructed.
JobRef submit(Origin origin, Job* job, const Submission& submission);
void add_handler(Origin origin, const std::type_info& message, std::string name, bool defers,
                 std::function<void(Job&)> call, std::string_view address = {});

using TakeValue = void (*)(void* value, void* destination);

bool is_ready(Job& job);
/// Until its deadline, or `forever`.
Duration time_left(const Job& job);
/// Waits for the job's deadline or, with `patience`, that long for its late result.
/// False if the wait was refused because it is the game thread's.
bool await(Job& job, std::optional<Duration> patience);
Status collect(Job& job, TakeValue take, void* destination);
bool cancel(Job& job);
/// Ends every wait for it now: as `closed` if it has not started, and otherwise as `still_running`.
void give_up(Job& job) noexcept;
/// Takes over `follower`, whose work is constructed.
bool follow(Job& job, Job* follower, bool on_game_thread);

/// For a ticket with no value whose work is under way outside the site. It must be ended.
JobRef begin_event(SiteCore& site);
void end_event(Job& event, Outcome outcome) noexcept;

/// `store` constructs the value; if it throws, the job fails with that text.
bool fulfil(Job& job, void (*store)(void* source, void* value), void* source);
bool fail(Job& job, std::string error);
void drop_promise(Job& job) noexcept;

struct NoValue {};

template <class T>
using Stored = std::conditional_t<std::is_void_v<T>, NoValue, T>;

template <class T>
T& object_at(void* storage) noexcept {
  return *std::launder(static_cast<T*>(storage));
}

template <class T>
void destroy_object(void* storage) {
  object_at<T>(storage).~T();
}

template <class Value, class Producer>
void store_result(Job& job, Producer&& produce) {
  if constexpr (std::is_void_v<Value>) {
    produce();
    new (value_of(job)) NoValue{};
  } else {
    new (value_of(job)) Value(produce());
  }
}

template <class Callable, class Value>
void call_work(Job& job) {
  store_result<Value>(job, object_at<Callable>(work_of(job)));
}

/// One allocation holds the job, its work and room for its value.
template <class Work, class Value, void (*Call)(Job&), class Argument>
Job* make_job(Argument&& work) {
  static_assert(
      alignof(Work) <= alignof(std::max_align_t) && alignof(Stored<Value>) <= alignof(std::max_align_t),
      "hold an over-aligned message or reply in a std::unique_ptr");
  static constexpr JobType type{sizeof(Work), sizeof(Stored<Value>), &destroy_object<Work>,
                                &destroy_object<Stored<Value>>, Call};
  Job* job = allocate_job(type);
  try {
    new (work_of(*job)) Work(std::forward<Argument>(work));
  } catch (...) {
    free_unused_job(job);
    throw;
  }
  return job;
}

template <class Value, class Callable>
Job* make_callable_job(Callable&& callable) {
  using Work = std::decay_t<Callable>;
  return make_job<Work, Value, &call_work<Work, Value>>(std::forward<Callable>(callable));
}

template <class M>
Job* make_message_job(M message) {
  return make_job<M, typename M::Reply, nullptr>(std::move(message));
}

template <class T>
void move_value(void* value, void* destination) {
  static_cast<std::optional<T>*>(destination)->emplace(std::move(object_at<T>(value)));
}

template <class T>
void copy_value(void* value, void* destination) {
  static_cast<std::optional<T>*>(destination)->emplace(std::as_const(object_at<T>(value)));
}

template <class T>
Reply<T> collect_reply(Job& job, TakeValue take) {
  std::optional<Stored<T>> value;
  Status status = collect(job, take, &value);
  if constexpr (std::is_void_v<T>) {
    return Reply<T>{std::move(status)};
  } else {
    if (status && !value) status.error = "its value was already collected, or its owner was revoked";
    return Reply<T>{std::move(status), std::move(value)};
  }
}

}  // namespace tickferry::detail
