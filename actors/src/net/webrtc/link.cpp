#include "net/webrtc/link.hpp"

#include <fmt/format.h>

#include <utility>

#include "tickferry/key_pair.hpp"

namespace tickferry::detail::webrtc {
namespace {

std::string random_hex(std::size_t bytes) {
  return fmt::format("{:02x}", fmt::join(random_bytes(bytes), ""));
}

}  // namespace

Link::Link(std::shared_ptr<Hub> hub, std::shared_ptr<const PeerSettings> settings, const Offer& offer,
           Credentials its_credentials)
    : ice_name{random_hex(7)},
      ice_password{random_hex(16)},
      peer_ice_name{offer.ice_name},
      max_message{offer.max_message},
      credentials{std::move(its_credentials)},
      hub_{std::move(hub)},
      peer_{std::move(settings), offer, read_clock(nullptr)},
      socket_{hub_->socket()} {}

bool Link::note_check(const platform::Path& path, bool nominates) {
  const Lock lock{mutex_};
  const bool is_first = !path_;
  if (is_first || nominates) path_ = path;
  return is_first;
}

bool Link::is_at(const platform::SocketAddress& address) {
  const Lock lock{mutex_};
  return path_ && path_->remote == address && peer_.was_opened() && !peer_.is_closing();
}

std::string Link::address() {
  const Lock lock{mutex_};
  return path_ ? path_->remote.text() : std::string{};
}

void Link::begin() {
  const Lock lock{mutex_};
  peer_.begin();
  transmit();
  if (peer_.end()) arm(TimePoint{});
}

void Link::receive(const platform::Path& path, ByteView datagram) {
  const Lock lock{mutex_};
  if (peer_.receive(datagram, read_clock(nullptr))) path_ = path;
  secured_ = peer_.is_secured();
}

void Link::follow_handshake() {
  const Lock lock{mutex_};
  transmit();
  if (peer_.was_opened() || peer_.end()) arm(TimePoint{});
}

void Link::serve(TimePoint alarm) {
  constexpr std::size_t most_undelivered = std::size_t{256} << 10U;
  std::shared_ptr<ActorInlet> inlet;  // first, since to let go of it may end the connection
  Lock lock{mutex_};
  if (alarm != never && alarm != armed_) return;
  if (alarm != never) armed_ = never;
  if (!hub_->held.charge(charged_, peer_.memory() + undelivered_bytes_)) {
    peer_.fail({Cause::receive_overflow, "unfinished frames exceed its share of limits.total_receive_bytes"},
               read_clock(nullptr));
  }
  transmit();
  for (Frame& frame : peer_.take_frames()) {
    undelivered_bytes_ += frame.bytes.size() + sizeof frame;
    undelivered_.push(std::move(frame));
  }
  const bool has_room = peer_.take_room();
  const bool was_opened = peer_.was_opened();
  const bool is_finished = peer_.is_finished();
  const bool is_unwanted = is_unwanted_;
  const std::optional<CloseReason> end = peer_.end();
  inlet = inlet_;
  if (inlet && !end) {
    const Peer::Quality quality = peer_.quality();
    inlet->set_quality(std::chrono::duration<double>{quality.rtt}.count(), quality.loss);
    inlet->set_link({quality.rate, sent_bytes_, peer_.heard()});
  }
  lock.unlock();

  // One that has come and gone within a turn may still have had something to say.
  if (is_half_open && (was_opened || end)) {
    is_half_open = false;
    hub_->door().settle(shared_from_this(), was_opened ? std::nullopt : end);
  }
  if (is_unwanted) undelivered_.reset(), undelivered_bytes_ = 0;
  if (inlet) deliver(*inlet);
  if (inlet && has_room) inlet->writable();
  const bool has_ended = end && undelivered_.empty();
  if (inlet && has_ended) inlet->ended(*end);

  lock.lock();
  peer_.set_input(undelivered_bytes_ < most_undelivered, !inlet || inlet->is_stranger());
  if (inlet && has_ended) inlet_.reset();
  lock.unlock();
  if (is_finished) hub_->remove(*this);
}

// It stops at a pause, and goes on after Transport::resume().
void Link::deliver(ActorInlet& inlet) {
  for (; !undelivered_.empty(); undelivered_.pop()) {
    const Frame& frame = undelivered_.front();
    if (inlet.feed_on(frame.channel, frame.bytes, frame.reliability) == FeedResult::paused) return;
    undelivered_bytes_ -= frame.bytes.size() + sizeof frame;
  }
  undelivered_.reset();
}

void Link::transmit() {
  constexpr std::size_t most_at_once = 48;
  const bool had_ended = peer_.end().has_value();
  const bool was_finished = peer_.is_finished();
  const TimePoint due = peer_.advance(read_clock(nullptr));
  const Datagrams datagrams = peer_.take_datagrams();
  ByteView rest = datagrams.bytes.view();
  // The system takes a run of equal sizes, and a shorter one after it, in one call.
  for (std::size_t next = 0; next < datagrams.sizes.size() && path_ && socket_;) {
    const std::size_t each = datagrams.sizes[next];
    std::size_t size = 0;
    std::size_t count = 0;
    for (; next < datagrams.sizes.size() && datagrams.sizes[next] <= each && size == count * each &&
           count < most_at_once;
         ++count)
      size += datagrams.sizes[next++];
    socket_->send(*path_, rest.first(size), each);
    sent_bytes_ += size + (count * path_->header_bytes());
    rest = rest.subspan(size);
  }
  report_backlog();
  const bool has_news = peer_.end().has_value() != had_ended || peer_.is_finished() != was_finished;
  arm(has_news ? TimePoint{} : due);
}

// A later time leaves the alarm as it is, and so takes no lock of the hub's.
void Link::arm(TimePoint time) {
  if (time < armed_) hub_->arm(weak_from_this(), armed_ = time);
}

void Link::report_backlog() {
  if (inlet_ && std::exchange(backlog_reported_, peer_.backlog()) != peer_.backlog())
    inlet_->set_backlog(peer_.backlog());
}

void Link::close(const CloseReason& reason, bool in_a_hurry) {
  const Lock lock{mutex_};
  is_unwanted_ = true;
  peer_.close(reason, in_a_hurry, read_clock(nullptr));
  arm(TimePoint{});
}

void Link::fail(const CloseReason& reason) {
  const Lock lock{mutex_};
  peer_.fail(reason, read_clock(nullptr));
  arm(TimePoint{});
}

bool Link::is_finished() {
  const Lock lock{mutex_};
  return peer_.is_finished();
}

void Link::drop() {
  Lock lock{mutex_};
  peer_.finish({Cause::transport_error, "the runtime has ended"});
  transmit();
  socket_.reset();
  const std::shared_ptr<ActorInlet> inlet = std::move(inlet_);
  const CloseReason end = peer_.end().value_or(CloseReason{});
  lock.unlock();
  if (inlet) inlet->ended(end);
}

void Link::start(std::shared_ptr<ActorInlet> inlet) {
  const Lock lock{mutex_};
  inlet_ = std::move(inlet);
  arm(TimePoint{});
}

bool Link::send(std::uint8_t channel, ByteView frame, Reliability reliability) {
  const Lock lock{mutex_};
  const bool taken = peer_.send(channel, frame, reliability, read_clock(nullptr));
  taken ? report_backlog() : transmit();
  if (!taken && peer_.end()) arm(TimePoint{});
  return taken;
}

void Link::flush() {
  const Lock lock{mutex_};
  transmit();
}

void Link::wake() {
  const Lock lock{mutex_};
  arm(TimePoint{});
}

}  // namespace tickferry::detail::webrtc
