#pragma once
#include <atomic>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <cstddef>
#include <memory>

#include "framework/engine.hpp"
#include "framework/pinned_actor.hpp"

namespace tickferry::detail {

/// The one message that ends a standing actor.
struct Dismiss {};

}  // namespace tickferry::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Dismiss)

namespace tickferry::detail {

/// An actor on the control worker whose handle hosts get. They can neither end it nor overfill its mailbox.
class StandingActor : public PinnedActor<caf::event_based_actor> {
 public:
  /// The mailbox takes the bytes of `capacity`, and `spare_messages` more than its jobs.
  StandingActor(caf::actor_config& config, Engine& engine, std::shared_ptr<const Capacity> capacity,
                std::size_t spare_messages)
      : PinnedActor{config, engine.workers.control(), *engine.runtime.log},
        capacity_{std::move(capacity)},
        spare_messages_{spare_messages} {}

  using PinnedActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* senders) override;

 protected:
  /// Any thread. The runtime's own messages have other limits, and are never refused.
  [[nodiscard]] virtual bool is_internal(const caf::type_erased_tuple& content) const = 0;
  /// The sender's thread, so that a message is weighed before it waits.
  [[nodiscard]] virtual std::size_t weigh(const caf::type_erased_tuple& /*content*/) const { return 0; }
  /// The weight of the host's message that is being handled, which the mailbox then no longer counts.
  std::size_t take_weight();
  [[nodiscard]] std::size_t mailbox_limit() const { return capacity_->jobs + spare_messages_; }

  [[nodiscard]] auto on_dismiss() {
    return [this](const Dismiss& /*dismiss*/) { quit(caf::exit_reason::user_shutdown); };
  }

  const std::shared_ptr<const Capacity> capacity_;  // a handle may outlive the site

 private:
  struct Load {
    std::atomic<std::size_t> messages{0};
    std::atomic<std::size_t> bytes{0};
  };
  class CountedMessage;

  /// Any thread. Turns the message into a counted one, and returns a refusal if there is no room for it.
  std::optional<Status> admit(caf::mailbox_element_ptr& message);

  const std::size_t spare_messages_;
  const std::shared_ptr<Load> load_{std::make_shared<Load>()};
};

}  // namespace tickferry::detail
