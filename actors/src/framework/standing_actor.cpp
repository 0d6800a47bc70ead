#include "framework/standing_actor.hpp"

#include <fmt/core.h>

#include <utility>

#include "tickferry/detail/caf_routes.hpp"

namespace tickferry::detail {

/// A message that gives its place in the mailbox back when it is destroyed, handled or not.
class StandingActor::CountedMessage final : public caf::mailbox_element {
 public:
  CountedMessage(caf::mailbox_element_ptr message, std::shared_ptr<Load> load, std::size_t bytes)
      : mailbox_element{std::move(message->sender), message->mid, std::move(message->stages)},
        message_{std::move(message)},
        load_{std::move(load)},
        bytes_{bytes} {}
  ~CountedMessage() override {
    --load_->messages;
    load_->bytes -= bytes_;
  }

  std::size_t take_weight() {
    load_->bytes -= bytes_;
    return std::exchange(bytes_, 0);
  }

  caf::type_erased_tuple& content() override { return message_->content(); }
  [[nodiscard]] const caf::type_erased_tuple& content() const override { return message_->content(); }
  caf::message move_content_to_message() override { return message_->move_content_to_message(); }
  [[nodiscard]] caf::message copy_content_to_message() const override {
    return message_->copy_content_to_message();
  }

 private:
  caf::mailbox_element_ptr message_;
  std::shared_ptr<Load> load_;
  std::size_t bytes_;
};

void StandingActor::enqueue(caf::mailbox_element_ptr message, caf::execution_unit* senders) {
  const caf::type_erased_tuple& content = message->content();
  if (content.match_elements<caf::exit_msg>()) {
    // `kill` passes by the exit handler, and travels along any link that a host's actor has made.
    const caf::exit_msg harmless{content.get_as<caf::exit_msg>(0).source, caf::exit_reason::user_shutdown};
    message = caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, harmless);
  } else if (!is_internal(content) && !content.match_elements<Dismiss>()) {
    if (const std::optional<Status> full = admit(message)) {
      if (message->sender && !message->mid.is_response())
        message->sender->enqueue(ctrl(), message->mid.response_id(), caf::make_message(to_error(*full)),
                                 nullptr);
      return;
    }
  }
  PinnedActor::enqueue(std::move(message), senders);
}

std::optional<Status> StandingActor::admit(caf::mailbox_element_ptr& message) {
  const std::size_t bytes = weigh(message->content());
  std::size_t held = load_->bytes;
  do {
    if (const std::size_t most = capacity_->bytes; bytes != 0 && held + bytes > most) {
      return Status{.outcome = Outcome::full,
                    .error = fmt::format("the actor's mailbox is at its limit: capacity_bytes = {}", most),
                    .capacity = capacity_->jobs};
    }
  } while (!load_->bytes.compare_exchange_weak(held, held + bytes));

  const std::size_t limit = mailbox_limit();
  const bool has_room = load_->messages++ < limit;
  message.reset(new CountedMessage{std::move(message), load_, bytes});
  if (has_room) return std::nullopt;
  return Status{.outcome = Outcome::full,
                .error = fmt::format("the actor's mailbox is at its limit of {}", limit),
                .depth = limit,
                .capacity = limit};
}

std::size_t StandingActor::take_weight() {
  return dynamic_cast<CountedMessage&>(*current_mailbox_element()).take_weight();
}

}  // namespace tickferry::detail
