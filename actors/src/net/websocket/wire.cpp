#include "net/websocket/wire.hpp"

namespace tickferry::detail::websocket {

void Wire::flush() {
  if (writing_.empty() && !finishing_) write_next();
}

void Wire::finish() {
  if (std::exchange(finishing_, true)) return;
  if (broken_) return owner_.lock()->on_finished();
  if (writing_.empty()) write_next();
}

void Wire::write_next() {
  if (written_ == writing_.size()) {
    writing_ = std::exchange(queued_, {});  // which leaves an idle connection no buffer
    written_ = queued_answers_ = 0;
  }
  const std::shared_ptr<Owner> owner = owner_.lock();
  if (writing_.empty()) {
    if (finishing_) stream_->hang_up([owner](ErrorCode /*how*/) { owner->on_finished(); });
    return;
  }
  stream_->async_write_some(
      boost::asio::buffer(writing_) + written_,
      [this, owner, began = std::chrono::steady_clock::now()](ErrorCode error, std::size_t size) {
        // The reading reports a broken stream, after the messages that came before.
        broken_ = error.failed();
        if (broken_) return finishing_ ? owner->on_finished() : void();
        written_ += size;
        write_next();
        owner->on_output(size, std::chrono::steady_clock::now() - began);
      });
}

}  // namespace tickferry::detail::websocket
