#include "link.hpp"

#include <utility>

namespace tickferry::detail::raknet {

void Link::start(const std::shared_ptr<Inlet>& inlet) {
  const std::lock_guard lock{mutex_};
  inlet_ = inlet;
  for (const Bytes& frame : std::exchange(early_, {})) inlet_->feed(frame);
  if (ending_) report_end();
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
  if (ending_ || closed_) return true;  // the connection has been told, and closes
  if (backlog() >= options_.window_bytes) {
    refused_ = true;
    return false;
  }
  outbox_.push_back({Bytes(frame.begin(), frame.end()), reliability});
  outbox_bytes_ += frame.size();
  if (inlet_) inlet_->set_backlog(backlog());
  if (outbox_.size() == 1) wake_();
  return true;
}

void Link::close() {
  const std::lock_guard lock{mutex_};
  if (!std::exchange(closed_, true) && !ending_) wake_();
}

void Link::forget_inlet() {
  std::shared_ptr<Inlet> inlet;  // released outside the lock
  const std::lock_guard lock{mutex_};
  inlet.swap(inlet_);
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
  if (std::exchange(unacknowledged_, bytes) == bytes || !inlet_) return;
  inlet_->set_backlog(backlog());
  if (backlog() < options_.window_bytes && std::exchange(refused_, false)) inlet_->writable();
}

bool Link::deliver(ByteView frame) {
  const std::lock_guard lock{mutex_};
  if (closed_ || ending_) return true;
  if (inlet_) {
    inlet_->feed(frame);
    return true;
  }
  early_bytes_ += frame.size();
  if (early_.size() == options_.early_frames || early_bytes_ > options_.early_bytes) return false;
  early_.emplace_back(frame.begin(), frame.end());
  return true;
}

void Link::end(std::string failure) {
  const std::lock_guard lock{mutex_};
  if (ending_) return;
  ending_ = std::move(failure);
  outbox_.clear();
  if (inlet_) report_end();
}

void Link::report_end() {
  if (ending_ && !ending_->empty()) {
    inlet_->failed(*ending_);
  } else {
    inlet_->closed();
  }
  inlet_->set_backlog(0);  // after the ending, so that lost frames do not pass for delivered ones
}

}  // namespace tickferry::detail::raknet
