#include "game/login.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

void Login::prepare() {
  ConnectionState& connection = session_.connection;
  session_.receiver.stranger = connection.side == Side::server && !connection.claims;
  session_.renew_deadline();
  if (kind_ == Kind::by_host) return;
  if (connection.side == Side::client) connection.driver.intake.end_handshake();
  if (!session_.endpoint().runtime.loops.empty()) connection.driver.intake.keep_for_actor();
}

void Login::begin() {
  if (kind_ == Kind::by_host) return;
  activated_ = true;
  if (kind_ == Kind::ready) session_.advance_to(Phase::active);
  session_.in_order([this] {
    offload();
    // A server's loop is woken by the next flush or drain, once for all that have joined.
    if (session_.connection.side == Side::client) session_.endpoint().out.submit();
    Dispatcher& in = session_.endpoint().in;
    session_.port.here() != nullptr ? in.schedule(session_) : in.request_drain();
  });
}

void Login::check_switch(Direction direction) const {
  if (direction == Direction::outbound || !activated_) return;
  throw std::logic_error{
      "an inbound switch after activate() has no exact position, because frames are decoded ahead of the "
      "game: switch before activate(), or pass Direction::outbound"};
}

void Login::enable_compression(const CompressionChange& change, Direction direction) {
  CompressionOptions options = change.applied_to(compression_);
  const WireFormat& format = wire_format(codec.format);
  check_supported(format, options);
  if (kind_ != Kind::by_host) {
    if (std::exchange(direction, Direction::outbound) == Direction::inbound) return;
    options = with_id_byte(options);
  }
  check_switch(direction);
  if (sets_the_default(options, direction)) compression_ = options;
  switch_codec({.kind = Control::Kind::compress, .direction = direction, .compression = options});
}

// Whoever brings a key expects a sound cipher, and so gets neither a silent `none` nor a weak one unasked.
void Login::enable_encryption(const Key& key, Direction direction) {
  if (const WireFormat& format = wire_format(codec.format); format.ciphers.empty()) refuse_key(format);
  if (!codec.format.is_set() && !codec.cipher && !session_.connection.traits.for_bedrock) {
    throw std::logic_error{
        R"(no format is set, and Bedrock's cipher is weak: set codec.format = "native", or, to talk to )"
        R"(Bedrock or to an earlier release, codec.format = "bedrock")"};
  }
  if (kind_ == Kind::secure) throw std::logic_error{"the secure handshake sets this connection's keys"};
  if (kind_ == Kind::ready) throw std::logic_error{"this connection's transport encrypts it"};
  check_switch(direction);
  const Cipher cipher = codec.effective_cipher();
  if (cipher != Cipher::none) keys_.claim(direction);
  switch_codec({.kind = Control::Kind::encrypt, .direction = direction, .cipher = cipher, .key = key});
}

void Login::switch_codec(Control control) {
  control.barrier = activated_ && kind_ == Kind::by_host;
  session_.send_queue.leave_fast_path();
  session_.in_order([this, control, was_open = !session_.reached(Phase::close_requested)]() mutable {
    if (was_open && control.direction != Direction::inbound) session_.send_queue.seal();
    if (was_open && !session_.reached(Phase::close_queued)) {
      session_.counted_command(control);
    } else if (control.direction != Direction::outbound) {
      control.direction = Direction::inbound;  // for the frames that came before a fault
      session_.command(control);
    }
    wipe(control.key);
  });
}

void Login::activate() {
  if (kind_ != Kind::by_host) return note_accepted();
  if (activated_ || session_.reached(Phase::close_requested)) return;
  if (session_.ushered)
    throw std::logic_error{"this connection is logging in, and its login will activate it"};
  if (session_.receiver.blocked)
    throw std::logic_error{"activate() would decode held input: call resume_input() first"};
  if (needs_key(codec) && !(keys_.inbound && keys_.outbound)) {
    throw std::logic_error{
        "this native connection has no key, and would be in the clear: open it with an identity or a "
        "server_key, call enable_encryption() before activate(), or set codec.cipher = \"none\""};
  }
  activated_ = true;
  session_.advance_to(Phase::active);
  stop_being_stranger();
  session_.connection.driver.intake.end_handshake();
  session_.renew_deadline();
  session_.in_order([this] {
    offload();
    session_.endpoint().out.submit();
  });
}

void Login::offload() {
  if (session_.reached(Phase::close_queued)) return;
  ConnectionState& connection = session_.connection;
  EndpointState& endpoint = session_.endpoint();
  if (const auto& loops = endpoint.runtime.loops; !loops.empty()) {
    const auto rank = [&](const auto& loop) {
      return std::pair{loop->pool != loops[pool_]->pool, loop->connections.load()};
    };
    Loop& loop = **std::min_element(loops.begin(), loops.end(), [&](const auto& left, const auto& right) {
      return rank(left) < rank(right);
    });
    loop.connections += 1;
    connection.loop = &loop;
    connection.router = &endpoint.router;
    session_.port.lead_to(*endpoint.out.command_queues[loop.number]);
  }
  session_.command(
      {.kind = Control::Kind::activate, .driver = {connection.shared_from_this(), &connection.driver}});
}

void Login::note_secured() {
  if (session_.unannounced) session_.endpoint().in.schedule(session_);
  if (session_.reached(Phase::active)) return;
  session_.advance_to(Phase::active);
  if (!session_.receiver.stranger) session_.renew_deadline();
}

void Login::stop_being_stranger() noexcept {
  if (std::exchange(session_.receiver.stranger, false))
    session_.endpoint().runtime.strangers.remove(session_.connection.id);
}

// Where the host runs the handshake, the login goes on until activate(), unless it need never call that.
void Login::note_accepted() {
  if (!session_.receiver.stranger) return;
  if (kind_ == Kind::by_host && (deadline() != never || session_.splice_rates)) return;
  stop_being_stranger();
  if (kind_ == Kind::by_host) return;
  session_.connection.driver.intake.end_handshake();
  session_.renew_deadline();
  session_.in_order([this] {
    session_.command({.kind = Control::Kind::admit});
    if (!session_.endpoint().in.in_drain()) session_.endpoint().out.submit();
  });
}

bool Login::is_past_handshake() const noexcept {
  return kind_ != Kind::secure || session_.connection.driver.secured();
}

bool Login::needs_drains() const noexcept {
  return !is_past_handshake() && (session_.port.here() != nullptr || session_.connection.traits.polled);
}

TimePoint Login::deadline() const {
  if (session_.connection.claims || (session_.reached(Phase::active) && !session_.receiver.stranger))
    return never;
  return std::max(reprieve_,
                  after(session_.connection.opened, session_.endpoint().limits().handshake_timeout));
}

// What has come in time may be waiting for a drain.
void Login::on_deadline() {
  const ConnectionState& connection = session_.connection;
  ReceiveQueue& input = session_.receive_queue;
  if (connection.driver.secured()) note_secured();
  input.accept_if_taken();
  if (deadline() == never) return;
  const bool active = session_.reached(Phase::active);
  if (active && reprieve_ == TimePoint{} && !input.held() &&
      (connection.undelivered() + connection.driver.intake.queued()).items != 0) {
    reprieve_ = after(session_.endpoint().shared.now(), std::chrono::seconds{1});
    return;
  }
  const char* what = kind_ == Kind::secure ? "the peer did not finish the secure handshake" : "not activated";
  if (active) what = "the game had accepted no packet from the peer, and had not called activate(),";
  // A hold that has lasted until now is not waited for any longer.
  if (input.held()) input.drop();
  session_.abort({Cause::handshake_timeout, fmt::format("{} within limits.handshake_timeout = {} ms", what,
                                                        session_.endpoint().limits().handshake_timeout /
                                                            std::chrono::milliseconds{1})});
}

}  // namespace tickferry::detail
