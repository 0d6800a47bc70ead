// A session's inbound half: parked batches, turns in a drain, and pulling.
#include <utility>

#include "endpoint_state.hpp"
#include "link.hpp"

namespace tickferry::detail {

void Session::deliver(Packet packet) {
  try {
    const auto& handler = *endpoint_->packet_handler.get();
    if (endpoint_->receive_hooks.empty()) return handler(receiver_.handle, packet);
    PacketEvent event{packet.bytes()};
    if (pass_receive_hooks(event)) handler(receiver_.handle, Packet{event.bytes(), packet.arrival()});
  } catch (...) {
    fail_in_handler("the packet handler");
  }
}

bool Session::pass_receive_hooks(PacketEvent& event) {
  try {
    endpoint_->receive_hooks.run(receiver_.handle, event);
  } catch (...) {
    fail_in_handler("a receive hook");
  }
  return !event.cancelled() && !dropping_;
}

void Session::count_delivered(std::size_t batch_bytes) noexcept {
  endpoint_->dispatcher.count_delivered(receiver_, batch_bytes);
}

void Session::park(ByteView packets, TimePoint arrival, std::size_t batch_bytes) {
  if (dropping_) return count_delivered(batch_bytes);
  Buffer copy = endpoint_->buffers.take();
  copy.append(packets);
  parked_.push({std::move(copy), arrival, batch_bytes});
  receiver_.has_parked = true;
  if (!receiver_.blocked && endpoint_->packet_handler.get() != nullptr) endpoint_->dispatcher.schedule(*this);
}

void Session::absorb(const Report& report, ByteView payload) {
  switch (report.kind) {
    case Report::Kind::batch: return park(payload, report.arrival(), payload.size());
    case Report::Kind::stalled: resume_due_ = true; return endpoint_->dispatcher.schedule(*this);
    case Report::Kind::flushed: ++flushes_done_; return endpoint_->dispatcher.schedule(*this);
    case Report::Kind::lingering:
      lingering_ = true;
      return endpoint_->set_deadline(*this, after(endpoint_->shared.now(), linger_));
    case Report::Kind::ended: return conclude();
    case Report::Kind::fenced: return;
    default: return drive_outlet(report, payload);
  }
}

void Session::take_news() {
  if (endpoint_ == nullptr || lane_ != nullptr) return;
  const Sequencer::Turn turn{endpoint_->sequencer};
  link_.pipeline.take_news();
  if (can_decode_here() && endpoint_->packet_handler.get() != nullptr) endpoint_->dispatcher.schedule(*this);
}

bool Session::can_decode_here() const noexcept {
  return lane_ == nullptr && !receiver_.blocked && link_.pipeline.has_frames();
}

/// Decodes at most one frame, and only when every packet before it has been handed out.
std::optional<Packet> Session::next_packet() {
  if (receiver_.blocked) return std::nullopt;
  if (!receiver_.has_parked && can_decode_here()) {
    const Sequencer::Turn turn{endpoint_->sequencer};
    link_.pipeline.decode();
  }
  if (!receiver_.has_parked) return std::nullopt;
  if (unread_.empty()) {
    endpoint_->buffers.give(std::move(reading_.packets));
    reading_ = parked_.pop();
    unread_ = reading_.packets.view();
  }
  const Packet packet{take_packet(unread_), reading_.arrival};
  if (unread_.empty()) {
    count_delivered(reading_.batch_bytes);
    receiver_.has_parked = !parked_.empty();
  }
  return packet;
}

/// No packet is in hand.
void Session::after_reading() {
  if (receiver_.has_parked) return;
  endpoint_->buffers.give(std::move(reading_.packets));
  if (!std::exchange(resume_due_, false)) return;
  endpoint_->dispatcher.publish_delivered();
  command({.kind = Control::Kind::resume});
}

std::size_t Session::deliver_events() {
  std::size_t count = 0;
  for (std::size_t due = ended_ ? flush_callbacks_.size() : flushes_done_; due != 0; --due, ++count) {
    const bool sent = flushes_done_ != 0;
    if (sent) --flushes_done_;
    try {
      flush_callbacks_.pop()(sent);
    } catch (...) {
      endpoint_->log_exception("a flush callback", *this);
    }
  }
  const auto* on_writable = endpoint_->writable_handler.get();
  if (std::exchange(writable_due_, false) && !close_requested_ && on_writable != nullptr) {
    ++count;
    try {
      (*on_writable)(receiver_.handle);
    } catch (...) {
      endpoint_->log_exception("the writable handler", *this);
    }
  }
  return count;
}

std::size_t Session::take_turn(std::size_t quota, std::uint32_t drain) {
  Dispatcher& dispatcher = endpoint_->dispatcher;
  // Parked batches are finite; a flood that is decoded here, or a callback that flushes again, is not.
  if ((!receiver_.has_parked || flushes_done_ != 0) && receiver_.count_turn(drain) > turns_per_drain) {
    dispatcher.schedule_next_drain(*this);
    return 0;
  }

  std::size_t count = deliver_events();
  const auto has_handler = [&] { return endpoint_->packet_handler.get() != nullptr; };
  while (has_handler()) {
    const auto packet = next_packet();
    if (!packet) break;
    deliver(*packet);
    if (++count >= quota || unread_.empty()) break;
  }
  after_reading();

  scheduled_ = false;
  if (ended_ && !receiver_.has_parked && flush_callbacks_.empty()) {
    finish();
    return count + 1;
  }
  const bool has_input = has_handler() && !receiver_.blocked && (receiver_.has_parked || can_decode_here());
  const bool has_events = flushes_done_ != 0 || (ended_ && !flush_callbacks_.empty());
  if (has_input || has_events) dispatcher.schedule(*this);
  return count;
}

Received Session::receive() {
  Dispatcher& dispatcher = endpoint_->dispatcher;
  // Pulling inside the handler's own drain would overtake the packets that it is being given.
  if (dispatcher.in_drain() && endpoint_->packet_handler.get() != nullptr) return {};
  if (endpoint_->mid_packet()) return {};
  if (!receiver_.has_parked) dispatcher.absorb_all();
  while (receiver_.has_parked || can_decode_here()) {
    if (receiver_.blocked) return {};
    const auto packet = next_packet();
    if (!packet) continue;
    if (!receiver_.has_parked && (resume_due_ || ended_)) dispatcher.schedule(*this);
    if (endpoint_->receive_hooks.empty()) return {ReceiveStatus::has_data, *packet};
    if (pass_receive_hooks(pulled_.emplace(packet->bytes()))) {
      return {ReceiveStatus::has_data, Packet{pulled_->bytes(), packet->arrival()}};
    }
  }
  dispatcher.publish_delivered();
  const bool resumes = resume_due_;
  after_reading();
  if (resumes) endpoint_->ship();
  return {ended_ ? ReceiveStatus::broken : ReceiveStatus::no_data};
}

void Session::hold_input(bool hold) {
  receiver_.blocked = hold || dropping_;
  if (!hold) endpoint_->dispatcher.schedule(*this);
}

// The buffer being read is kept: a handler may still hold a packet in it.
void Session::drop_input() {
  receiver_.blocked = dropping_ = true;
  if (!std::exchange(unread_, {}).empty()) count_delivered(reading_.batch_bytes);
  while (!parked_.empty()) count_delivered(parked_.pop().batch_bytes);
  receiver_.has_parked = false;
  if (ended_) endpoint_->dispatcher.schedule(*this);
}

bool Session::poll(TimePoint now, bool fence) {
  Intake& intake = link_.intake;
  if (link_.outlet.closed()) return false;
  const std::size_t most = endpoint_->shared.limits.receive_frames + 1;
  std::size_t frames = 0;
  try {
    for (; frames < most && intake.wants_frame(); ++frames) {
      const auto frame = link_.outlet.transport().receive();
      if (!frame) {
        polled_at_ = now;
        break;
      }
      intake.feed_polled(*frame, polled_at_, now);
    }
  } catch (...) {
    intake.failed(current_exception_text());
  }
  if (!fence || frames == 0 || lane_ == nullptr || ended_) return false;
  command({.kind = Control::Kind::fence});
  return true;
}

}  // namespace tickferry::detail
