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
  StandingActor(caf::actor_config& config, Engine& engine)
      : PinnedActor{config, engine.workers.control(), *engine.runtime.log} {}

  using PinnedActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* senders) override;

 protected:
  /// Any thread. The runtime's own messages have other limits, and are never refused.
  [[nodiscard]] virtual bool is_internal(const caf::type_erased_tuple& content) const = 0;
  /// Any thread.
  [[nodiscard]] virtual std::size_t mailbox_limit() const = 0;

  [[nodiscard]] auto on_dismiss() {
    return [this](const Dismiss& /*dismiss*/) { quit(caf::exit_reason::user_shutdown); };
  }

 private:
  void refuse_as_full(const caf::mailbox_element& message);

  const std::shared_ptr<std::atomic<std::size_t>> waiting_{std::make_shared<std::atomic<std::size_t>>(0)};
};

}  // namespace tickferry::detail
