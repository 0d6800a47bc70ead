#include "link.hpp"

#include <new>
#include <utility>

namespace tickferry::detail::enet {
namespace {

enet_uint32 flags_for(Reliability reliability) {
  switch (reliability) {
    case Reliability::unreliable: return ENET_PACKET_FLAG_UNSEQUENCED | ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
    case Reliability::unreliable_sequenced: return ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
    default: return ENET_PACKET_FLAG_RELIABLE;  // ENet's reliable frames are always ordered
  }
}

}  // namespace

void Link::start(const std::shared_ptr<Inlet>& inlet) {
  const std::lock_guard lock{mutex_};
  arrivals_.start(inlet);
}

bool Link::send(ByteView frame, Reliability reliability) {
  if (frame.size() > options_.max_frame) {
    throw Fault{Cause::too_large,
                "a frame of " + std::to_string(frame.size()) +
                    " bytes exceeds EnetOptions::max_frame = " + std::to_string(options_.max_frame)};
  }
  const std::lock_guard lock{mutex_};
  if (arrivals_.ended() || closed_) return true;  // the connection has been told, and closes
  if (window_is_full()) {
    refused_ = true;
    return false;
  }
  PacketPtr packet{enet_packet_create(frame.data(), frame.size(), flags_for(reliability))};
  if (!packet) throw std::bad_alloc{};
  outbox_.push_back(std::move(packet));
  ++unacknowledged_.frames;
  unacknowledged_.bytes += frame.size();
  if (Inlet* inlet = arrivals_.inlet()) inlet->set_backlog(unacknowledged_.bytes);
  return true;
}

void Link::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
}

void Link::forget_inlet() {
  std::shared_ptr<Inlet> inlet;  // released outside the lock
  const std::lock_guard lock{mutex_};
  inlet = arrivals_.take_inlet();
}

Link::Outbox Link::take_outbox(std::vector<PacketPtr>& packets, std::size_t room) {
  const std::lock_guard lock{mutex_};
  for (std::size_t bytes = 0; bytes < room && !outbox_.empty(); outbox_.pop_front()) {
    bytes += outbox_.front()->dataLength;
    packets.push_back(std::move(outbox_.front()));
  }
  if (!outbox_.empty()) return Outbox::more;
  return closed_ ? Outbox::closed : Outbox::empty;
}

void Link::acknowledge(Amount amount) {
  const std::lock_guard lock{mutex_};
  unacknowledged_.frames -= amount.frames;
  unacknowledged_.bytes -= amount.bytes;
  Inlet* inlet = arrivals_.inlet();
  if (inlet == nullptr) return;
  inlet->set_backlog(unacknowledged_.bytes);
  if (!window_is_full() && std::exchange(refused_, false)) inlet->writable();
}

bool Link::deliver(PacketPtr frame) {
  const std::lock_guard lock{mutex_};
  return closed_ || arrivals_.deliver({frame->data, frame->dataLength});
}

void Link::end(std::string failure) {
  const std::lock_guard lock{mutex_};
  outbox_.clear();
  arrivals_.end(std::move(failure));
}

bool Link::window_is_full() const noexcept {
  return unacknowledged_.frames >= options_.window_frames || unacknowledged_.bytes >= options_.window_bytes;
}

}  // namespace tickferry::detail::enet
