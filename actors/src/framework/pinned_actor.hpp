#pragma once
#include <caf/actor_config.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <exception>

#include "framework/run_queue.hpp"
#include "support/log.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// How our actors are spawned: the system does not wait for them, and their first message starts them, so
/// that it is the mailbox that schedules them.
inline constexpr caf::spawn_options pinned = caf::hidden + caf::lazy_init;

/// Runs an actor for one message on the calling thread, and leaves any more to its home.
class OneTurnHere final : public caf::execution_unit {
 public:
  explicit OneTurnHere(RunQueue& home) : home_{home} {}

  void exec_later(caf::resumable* job) override {
    job->resume(&home_, 1) == caf::resumable::resume_later ? home_.exec_later(job)
                                                           : intrusive_ptr_release(job);
  }

 private:
  RunQueue& home_;
};

/// An actor that is scheduled on `home`'s worker, and that neither prints nor dies of a stray message.
template <class Base>
class PinnedActor : public Base {
 public:
  PinnedActor(caf::actor_config& config, RunQueue& home, Log& log) : Base{config}, home_{home}, log_{log} {
    this->set_default_handler(caf::drop);
    this->set_error_handler([](caf::error& /*error*/) {});
    this->set_down_handler([](caf::down_msg& /*down*/) {});
    this->set_exit_handler([](caf::exit_msg& /*exit*/) {});
    this->set_exception_handler([this](std::exception_ptr& thrown) -> caf::error {
      try {
        std::rethrow_exception(thrown);
      } catch (...) {
        log_exception();
      }
      return caf::sec::runtime_error;
    });
  }

  using Base::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*senders*/) override {
    Base::enqueue(std::move(message), &home_);
  }

  [[nodiscard]] RunQueue& home() const noexcept { return home_; }

  /// Any thread, while a handle keeps the actor alive: puts a message in its mailbox. If that was empty, the
  /// actor takes its turn at once, on this thread.
  template <class Message>
  void accept_here(Message message) {
    OneTurnHere here{home_};
    Base::enqueue(caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, std::move(message)), &here);
  }

 protected:
  /// Call inside a catch block.
  void log_exception() const {
    log_.write(LogLevel::error, "an actor met an exception: " + current_exception_text());
  }

 private:
  RunQueue& home_;
  Log& log_;
};

/// The object behind a handle to one of our own actors.
template <class Actor, class Handle>
Actor& actor_behind(const Handle& handle) {
  return static_cast<Actor&>(*caf::actor_cast<caf::abstract_actor*>(handle));
}

}  // namespace tickferry::detail
