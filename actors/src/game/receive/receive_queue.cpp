#include "game/receive/receive_queue.hpp"

#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

bool ReceiveQueue::held() const noexcept { return session_.receiver.blocked && !dropping_; }
bool ReceiveQueue::has_packet() const noexcept { return !session_.receiver.blocked && !empty(); }
bool ReceiveQueue::has_reader() const noexcept {
  return session_.endpoint().in.packet_handler || session_.ushered;
}

void ReceiveQueue::park(Batch batch, Buffer storage) {
  Dispatcher& in = session_.endpoint().in;
  if (dropping_) return in.count_delivered(session_.receiver, batch);
  if (storage.empty()) {
    storage = in.buffers.take();
    storage.append(batch.unread);
    batch.unread = storage.view();
  }
  parked_.push({batch, std::move(storage)});
  session_.receiver.has_parked = true;
  if (!session_.receiver.blocked && has_reader()) in.schedule(session_);
}

void ReceiveQueue::recycle(Parked& parked) {
  session_.endpoint().in.buffers.offer(parked.storage);
  session_.endpoint().out.discard(std::move(parked.storage));
}

void ReceiveQueue::note_stall() {
  resume_due_ = true;
  session_.endpoint().in.schedule(session_);
}

Batch& ReceiveQueue::batch() {
  if (reading_.batch.unread.empty()) {
    recycle(reading_);
    reading_ = parked_.pop();
  }
  return reading_.batch;
}

// The secure handshake goes on while input is held, and with no handler.
bool ReceiveQueue::can_decode() const noexcept {
  const Driver* driver = session_.port.here();
  return driver != nullptr && driver->wants_turn() && (!session_.receiver.blocked || driver->shakes_hands());
}

bool ReceiveQueue::decodes_in_turn() const noexcept {
  return can_decode() && (has_reader() || session_.port.here()->shakes_hands());
}

// One frame, and only when every packet before it has been handed out.
void ReceiveQueue::decode() {
  accept_if_taken();
  const Sequencer::Turn turn{session_.endpoint().sequencer};
  session_.port.here()->take_turn();
}

void ReceiveQueue::take_input() {
  if (Driver* driver = session_.port.here()) driver->take_input();
  if (decodes_in_turn()) session_.endpoint().in.schedule(session_);
}

void ReceiveQueue::accept_if_taken() {
  const Receiver& receiver = session_.receiver;
  if (receiver.stranger && receiver.taken && !receiver.blocked) session_.login.note_accepted();
}

void ReceiveQueue::after_reading() {
  constexpr std::chrono::milliseconds retry{50};
  EndpointState& endpoint = session_.endpoint();
  accept_if_taken();
  if (!empty()) return;
  session_.receiver.has_parked = false;
  recycle(reading_);
  if (!resume_due_ || session_.receiver.blocked) return;  // room that is short goes to those who can be read
  endpoint.in.publish_delivered();
  // The driver would stall again at once, and nothing signals that the other connections have made room.
  if (endpoint.shared.decoded_is_full(endpoint.limits())) {
    retry_at_ = after(endpoint.shared.now(), retry);
    return session_.renew_deadline();
  }
  resume_due_ = false;
  session_.command({.kind = Control::Kind::resume});
}

Received ReceiveQueue::receive() {
  EndpointState& endpoint = session_.endpoint();
  Dispatcher& in = endpoint.in;
  // Pulling inside the handler's own drain would overtake the packets that it is being given.
  if ((in.in_drain() && in.packet_handler) || endpoint.mid_packet() || session_.ushered) return {};
  if (empty()) in.absorb_all();
  while (!empty() || can_decode()) {
    if (empty()) {
      decode();
      continue;
    }
    if (session_.receiver.blocked) return {};
    Batch& from = batch();
    PacketEvent event{{}};
    const bool passed = in.take(session_.receiver, from, event);
    if (session_.receiver.stranger || (empty() && (resume_due_ || session_.reached(Phase::ended))))
      in.schedule(session_);
    if (!passed) continue;
    const PacketType type = type_of_delivered(session_.receiver.typing, event.bytes());
    const Packet packet{event.bytes(), from.arrival, type, from.channel};
    if (event.replaced()) pulled_ = std::make_unique<PacketEvent>(std::move(event));
    return {ReceiveStatus::has_data, packet};
  }
  in.publish_delivered();
  const bool resumes = resume_due_;
  after_reading();
  if (resumes) endpoint.out.submit();
  return {session_.reached(Phase::ended) ? ReceiveStatus::broken : ReceiveStatus::no_data};
}

void ReceiveQueue::hold(bool held) {
  session_.receiver.blocked = held || dropping_;
  watch_held_input();
  held ? limit_held_handshake() : session_.endpoint().in.schedule(session_);
}

// A few KiB can inflate to the rest of a batch, which a stranger would then make us keep.
void ReceiveQueue::limit_held_handshake() {
  if (reading_.batch.unread.empty() || session_.reached(Phase::active) || session_.connection.claims) return;
  EndpointState& endpoint = session_.endpoint();
  const Limits& limits = endpoint.limits();
  endpoint.in.publish_delivered();
  const std::size_t total = endpoint.shared.totals.decoded.get().bytes;
  if (total - reading_.batch.size < limits.total_decoded_bytes ||
      reading_.batch.size <= limits.total_decoded_bytes / limits.max_connections) {
    return;
  }
  drop();
  session_.abort(
      {Cause::receive_overflow,
       "held packets exceed " + NamedLimit{limits.total_decoded_bytes, "limits.total_decoded_bytes"}.text()});
}

void ReceiveQueue::watch_held_input() {
  const bool waits =
      held() && (session_.reached(Phase::close_requested) || session_.connection.driver.outlet.peer_gone());
  if (waits == (held_until_ != never)) return;
  EndpointState& endpoint = session_.endpoint();
  held_until_ = waits ? after(endpoint.shared.now(), endpoint.limits().close_timeout) : never;
  session_.renew_deadline();
}

void ReceiveQueue::on_deadline(TimePoint now) {
  if (now >= retry_at_) retry_at_ = never;
  if (now >= held_until_) {
    drop();
    session_.abort({Cause::local_close});  // the driver keeps its own reason
  }
  session_.endpoint().in.schedule(session_);
}

// The buffer being read is kept: a handler may still hold a packet in it.
void ReceiveQueue::drop() {
  if (std::exchange(dropping_, true)) return;
  Receiver& receiver = session_.receiver;
  Dispatcher& in = session_.endpoint().in;
  receiver.blocked = true;
  receiver.has_parked = false;
  held_until_ = never;
  if (!std::exchange(reading_.batch.unread, {}).empty()) in.count_delivered(receiver, reading_.batch);
  for (; !parked_.empty(); parked_.pop()) {
    in.count_delivered(receiver, parked_.front().batch);
    recycle(parked_.front());
  }
  // Otherwise a close follows, which submits it.
  session_.in_order([this, alone = session_.reached(Phase::close_requested)] {
    session_.command({.kind = Control::Kind::drop_input});
    if (alone) session_.endpoint().out.submit();
  });
  if (session_.reached(Phase::ended)) in.schedule(session_);
}

std::shared_ptr<const void> ReceiveQueue::give_up_packet_in_hand() {
  if (reading_.storage.capacity() == 0 && !pulled_) return nullptr;
  auto in_hand = std::make_shared<std::pair<Buffer, std::unique_ptr<PacketEvent>>>(
      Buffer{reading_.batch.unread}, std::move(pulled_));
  std::swap(in_hand->first, reading_.storage);
  reading_.batch.unread = reading_.storage.view();
  return in_hand;
}

void ReceiveQueue::release() noexcept {
  parked_.reset();
  reading_ = {};
}

bool ReceiveQueue::poll(TimePoint now) {
  Driver& driver = session_.connection.driver;
  if (driver.outlet.closed()) return false;
  const std::size_t most = session_.endpoint().limits().receive_frames + 1;
  std::size_t frames = 0;
  try {
    for (; frames < most && driver.intake.wants_frame(); ++frames) {
      const auto frame = driver.outlet.transport().receive();
      if (!frame) {
        polled_at_ = now;
        break;
      }
      driver.intake.feed_polled(*frame, polled_at_, now);
    }
  } catch (...) {
    driver.intake.fail(reason_of_current_exception(Cause::transport_error));
  }
  return frames != 0;
}

}  // namespace tickferry::detail
