#include "tickferry/connection.hpp"

#include <algorithm>
#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "net/token/characters.hpp"
#include "tickferry/detail/url.hpp"

namespace tickferry {

using detail::Phase;
using detail::Session;

const std::string& detail::address_of(const Connection& connection) noexcept {
  return Session::behind(connection).connection.address;
}

std::string_view to_string(SendResult result) noexcept {
  switch (result) {
    case SendResult::queued: return "queued";
    case SendResult::congested: return "congested";
    case SendResult::cancelled: return "cancelled";
    case SendResult::full: return "full";
    case SendResult::too_large: return "too_large";
    case SendResult::closed: return "closed";
  }
  return "unknown";
}

bool Connection::is_open() const noexcept {
  return batch_ && !Session::behind(*this).reached(Phase::close_requested) &&
         !Session::behind(*this).connection.driver.outlet.closed();
}

ConnectionInfo Connection::info() const {
  if (!batch_) return {};
  const detail::ConnectionState& state = Session::behind(*this).connection;
  const detail::Intake& intake = state.driver.intake;
  const detail::ActorInlet::Link link = intake.link();
  return {.address = state.address,
          .rtt = intake.rtt(),
          .loss = intake.loss(),
          .stale_packets = state.stale_packets(),
          .send_rate = link.send_rate,
          .sent_bytes = link.sent_bytes,
          .since_heard = std::max(detail::read_clock(nullptr) - link.heard, Duration::zero())};
}

const Claims& Connection::claims() const noexcept {
  static const Claims none;
  const Claims* const proven = batch_ ? Session::behind(*this).connection.claims.get() : nullptr;
  return proven != nullptr ? *proven : none;
}

std::optional<CloseReason> Connection::close_reason() const {
  Session::of(*this, "close_reason");
  if (!batch_ || !Session::behind(*this).reached(Phase::ended)) return std::nullopt;
  return Session::behind(*this).connection.reason();
}

void Connection::set_name(std::string_view name) const {
  if (Session* session = Session::of(*this, "set_name")) session->connection.set_name(name);
}

void Connection::attach(const std::type_info& type, std::shared_ptr<void> value) const {
  if (Session* session = Session::of(*this, "emplace")) {
    for (auto& [known, held] : session->values) {
      if (*known == type) return held.swap(value);  // the old one's destructor finds the list whole
    }
    session->values.emplace_back(&type, std::move(value));
    return;
  }
  if (!batch_ || batch_->gate().gone) throw std::logic_error{"emplace() needs a connection and its runtime"};
  detail::EndpointState& endpoint = Session::behind(*this).endpoint();
  endpoint.require_game_thread("emplace");
  endpoint.in.keep_until_next_drain(std::move(value));
  endpoint.in.request_drain();
}

// The close handler may ask too, when the endpoint has let go of the session.
void* Connection::attached(const std::type_info& type) const {
  if (Session::of(*this, "get") == nullptr && !(batch_ && batch_->gate().on_game_thread())) return nullptr;
  for (const auto& [known, value] : Session::behind(*this).values) {
    if (*known == type) return value.get();
  }
  return nullptr;
}

SendResult Connection::send_checked(ByteView packet, Reliability reliability, bool compressible,
                                    std::uint8_t channel) const {
  const SendOptions options{reliability, compressible, channel};
  Session* session = Session::of(*this, "send");
  return session != nullptr ? session->send_queue.send(packet, options) : SendResult::closed;
}

SendResult Connection::send_tracked(std::uint64_t tag, ByteView packet, SendOptions options) const {
  Session* session = Session::of(*this, "send_tracked");
  return session != nullptr ? session->send_queue.send_tracked(tag, packet, options) : SendResult::closed;
}

std::size_t Connection::backlog(std::uint8_t channel) const {
  const Session* session = Session::of(*this, "backlog");
  if (session == nullptr) return 0;
  session->endpoint().out.check(channel);
  return session->send_queue.backlog(channel);
}

void Connection::set_priority(std::uint8_t channel, int priority) const {
  if (Session* session = Session::of(*this, "set_priority")) {
    session->endpoint().out.check(channel);
    session->send_queue.set_priority(channel, priority);
  }
}

bool Connection::flush(std::function<void(bool)> done) const {
  Session* session = Session::of(*this, "flush");
  return session != nullptr && session->send_queue.flush(std::move(done));
}

Received Connection::receive() const {
  Session* session = Session::of(*this, "receive");
  return session != nullptr ? session->receive_queue.receive() : Received{ReceiveStatus::broken};
}

void Connection::enable_compression(Direction direction) const {
  if (Session* session = Session::of(*this, "enable_compression"))
    session->login.enable_compression(session->login.codec.compression_options(), direction);
}

void Connection::enable_compression(const CompressionChange& change, Direction direction) const {
  if (Session* session = Session::of(*this, "enable_compression"))
    session->login.enable_compression(change, direction);
}

void Connection::enable_encryption(const Key& key, Direction direction) const {
  if (Session* session = Session::of(*this, "enable_encryption"))
    session->login.enable_encryption(key, direction);
}

void Connection::hold_input() const {
  if (Session* session = Session::of(*this, "hold_input")) session->receive_queue.hold(true);
}

void Connection::resume_input() const {
  if (Session* session = Session::of(*this, "resume_input")) session->receive_queue.hold(false);
}

void Connection::activate() const {
  if (Session* session = Session::of(*this, "activate")) session->login.activate();
}

void Connection::set_rate_limits(const RateLimits& limits) const {
  if (Session* session = Session::of(*this, "set_rate_limits")) session->set_rate_limits(limits);
}

bool Connection::move_to(Endpoint& endpoint, std::function<void(const Connection&)> arrived) const {
  const Connection own = *this;  // a callback may destroy this handle
  Session* session = Session::of(own, "move_to");
  // It is sent on before a drain has told of its arrival, so that callback runs now.
  if (session != nullptr && !session->endpoint().mid_packet() && session->deliver_arrival())
    session = Session::of(own, "move_to");
  return session != nullptr && session->move_to(endpoint.state(), std::move(arrived));
}

bool Connection::redirect(std::string_view url, std::string_view token) const {
  const detail::Url target = detail::Url::parse(url);
  if (target.scheme->name != "quic" || target.address.port == 0)
    throw std::invalid_argument{"a redirect leads to quic://HOST:PORT, with a port that is not 0"};
  const std::string checked = detail::token::checked_text(token);
  Session* session = Session::of(*this, "redirect");
  return session != nullptr && session->redirect(target.text(), checked);
}

void Connection::close(CloseOptions options) const {
  if (Session* session = Session::of(*this, "close")) {
    session->receive_queue.drop();
    CloseReason reason{Cause::local_close, std::move(options.detail), options.code};
    options.discard_backlog ? session->abort(std::move(reason))
                            : session->close(std::move(reason), options.linger);
  }
}

void Connection::abort(std::string detail) const {
  if (Session* session = Session::of(*this, "abort")) {
    session->receive_queue.drop();
    session->abort({Cause::local_close, std::move(detail)});
  }
}

}  // namespace tickferry
