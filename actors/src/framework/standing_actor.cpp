#include "framework/standing_actor.hpp"

#include <fmt/core.h>

#include <utility>

#include "tickferry/detail/caf_routes.hpp"

namespace tickferry::detail {
namespace {

/// A message that gives its place in the mailbox back when it is destroyed, handled or not.
class CountedMessage final : public caf::mailbox_element {
 public:
  CountedMessage(caf::mailbox_element_ptr message, std::shared_ptr<std::atomic<std::size_t>> waiting)
      : mailbox_element{std::move(message->sender), message->mid, std::move(message->stages)},
        message_{std::move(message)},
        waiting_{std::move(waiting)} {}
  ~CountedMessage() override { --*waiting_; }

  caf::type_erased_tuple& content() override { return message_->content(); }
  [[nodiscard]] const caf::type_erased_tuple& content() const override { return message_->content(); }
  caf::message move_content_to_message() override { return message_->move_content_to_message(); }
  [[nodiscard]] caf::message copy_content_to_message() const override {
    return message_->copy_content_to_message();
  }

 private:
  caf::mailbox_element_ptr message_;
  std::shared_ptr<std::atomic<std::size_t>> waiting_;
};

}  // namespace

void StandingActor::enqueue(caf::mailbox_element_ptr message, caf::execution_unit* senders) {
  const caf::type_erased_tuple& content = message->content();
  if (content.match_elements<caf::exit_msg>()) {
    // `kill` passes by the exit handler, and travels along any link that a host's actor has made.
    const caf::exit_msg harmless{content.get_as<caf::exit_msg>(0).source, caf::exit_reason::user_shutdown};
    message = caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, harmless);
  } else if (!is_internal(content) && !content.match_elements<Dismiss>()) {
    const bool has_room = (*waiting_)++ < mailbox_limit();
    message.reset(new CountedMessage{std::move(message), waiting_});
    if (!has_room) return refuse_as_full(*message);
  }
  PinnedActor::enqueue(std::move(message), senders);
}

void StandingActor::refuse_as_full(const caf::mailbox_element& message) {
  if (!message.sender || message.mid.is_response()) return;
  const Status full{.outcome = Outcome::full,
                    .error = fmt::format("the actor's mailbox is at its limit of {}", mailbox_limit()),
                    .depth = mailbox_limit(),
                    .capacity = mailbox_limit()};
  message.sender->enqueue(ctrl(), message.mid.response_id(), caf::make_message(to_error(full)), nullptr);
}

}  // namespace tickferry::detail
