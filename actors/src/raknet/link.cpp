#include "link.hpp"

#include <utility>

namespace tickferry::detail::raknet {

void Link::start(const std::shared_ptr<Inlet>& inlet) {
  const std::lock_guard lock{mutex_};
  arrivals_.start(inlet);
}

bool Link::send(ByteView frame, Reliability reliability) {
  if (frame.size() > options_.max_frame) {
    throw Fault{Cause::too_large,
                "a frame of " + std::to_string(frame.size()) +
                    " bytes exceeds RakNetOptions::max_frame = " + std::to_string(options_.max_frame)};
  }
  if (frame.empty() || frame.front() < first_game_byte) {
    throw Fault{Cause::transport_error, "RakNet reserves this frame's first byte: use the bedrock format"};
  }
  const std::lock_guard lock{mutex_};
  if (arrivals_.ended() || closed_) return true;  // the connection has been told, and closes
  if (backlog() >= options_.window_bytes) {
    refused_ = true;
    return false;
  }
  outbox_.push_back({Bytes(frame.begin(), frame.end()), reliability});
  outbox_bytes_ += frame.size();
  if (Inlet* inlet = arrivals_.inlet()) inlet->set_backlog(backlog());
  if (outbox_.size() == 1) wake_();
  return true;
}

void Link::close() {
  const std::lock_guard lock{mutex_};
  if (!std::exchange(closed_, true) && !arrivals_.ended()) wake_();
}

void Link::forget_inlet() {
  std::shared_ptr<Inlet> inlet;  // released outside the lock
  const std::lock_guard lock{mutex_};
  inlet = arrivals_.take_inlet();
}

bool Link::take_outbox(std::vector<Outgoing>& frames) {
  frames.clear();
  const std::lock_guard lock{mutex_};
  frames.swap(outbox_);
  unacknowledged_ += std::exchange(outbox_bytes_, 0);
  return closed_;
}

void Link::set_unacknowledged(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  Inlet* inlet = arrivals_.inlet();
  if (std::exchange(unacknowledged_, bytes) == bytes || inlet == nullptr) return;
  inlet->set_backlog(backlog());
  if (backlog() < options_.window_bytes && std::exchange(refused_, false)) inlet->writable();
}

bool Link::deliver(ByteView frame) {
  const std::lock_guard lock{mutex_};
  return closed_ || arrivals_.deliver(frame);
}

void Link::end(std::string failure) {
  const std::lock_guard lock{mutex_};
  outbox_.clear();
  arrivals_.end(std::move(failure));
}

}  // namespace tickferry::detail::raknet
