#pragma once
#include <caf/mailbox_element.hpp>
#include <tuple>
#include <utility>

#include "framework/pinned_actor.hpp"

namespace tickferry::detail {

template <class Message>
using PinnedActorFor = PinnedActor<typename caf::typed_actor<caf::reacts_to<Message>>::base>;

/// A pinned actor whose handle never leaves the library, so that all it gets is a `Message` from
/// post_to_self(). It has CAF's mailbox, scheduling and lifetime, but takes its turns itself. CAF's turn
/// would match each message's type, read the clock and look after timeouts and streams, which costs as much
/// as a small frame.
template <class Message>
class PrivateActor : public PinnedActorFor<Message> {
  using Base = PinnedActorFor<Message>;
  using Element = caf::mailbox_element_vals<Message>;

 public:
  using Base::Base;

  caf::resumable::resume_result resume(caf::execution_unit* /*worker*/, std::size_t most) final {
    auto& mailbox = this->mailbox();
    auto& queue = std::get<Base::normal_queue_index>(mailbox.queue().queues());
    // It fetches once, so what it posts to itself waits for the actors that it has woken. CAF's inline
    // fetch_more() would do the same, with a cast that a sanitizer reports.
    this->peek_at_next_mailbox_element();
    for (std::size_t taken = 0; taken < most && !queue.empty(); ++taken) {
      const caf::mailbox_element_ptr element = queue.take_front();
      try {
        receive(std::get<0>(static_cast<Element&>(*element).data()));
      } catch (...) {
        this->log_exception();
      }
    }
    return mailbox.try_block() ? caf::resumable::awaiting_message : caf::resumable::resume_later;
  }

 protected:
  /// Any thread, while a handle keeps the actor alive.
  void post_to_self(Message message) {
    auto* element = new Element{nullptr, caf::make_message_id(), {}, std::move(message)};
    if (this->mailbox().push_back(element) != caf::intrusive::inbox_result::unblocked_reader) return;
    intrusive_ptr_add_ref(this->ctrl());  // the worker's, for one turn
    this->home().exec_later(this);
  }

 private:
  virtual void receive(Message& message) = 0;
  void enqueue(caf::mailbox_element_ptr /*dropped*/, caf::execution_unit* /*senders*/) final {}
};

}  // namespace tickferry::detail
