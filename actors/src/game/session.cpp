#include "game/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "game/opening.hpp"
#include "support/overloaded.hpp"

namespace tickferry::detail {

Session::Session(ConnectionState& owner, EndpointState& endpoint, Login::Kind kind, const CodecOptions& codec,
                 std::uint16_t pool)
    : send_queue{*this, owner, endpoint, codec},
      port{owner.driver},
      connection{owner},
      owned_receiver{endpoint.sessions.receiver_pool->make(*this, wire_format(codec.format).typing)},
      receive_queue{*this, owner.opened},
      login{*this, kind, codec, pool} {}

Session* Session::of(const Connection& handle, const char* call) {
  if (handle.batch() == nullptr) return nullptr;
  Session* session = &behind(handle);
  if (session->reached(Phase::finished)) return nullptr;
  if (handle.batch()->gate().on_game_thread()) return session;
  EndpointState& home = session->connection.endpoint();
  home.require_game_thread(call);
  session->claim(home);
  return session;
}

bool Session::is_at(const EndpointState& here) const noexcept {
  return &send_queue.gate() == here.gate.get();
}

Sequencer& Session::sequencer() const noexcept { return endpoint().sequencer; }

void Session::start(std::optional<CloseReason> refusal) {
  receiver.handle = {{connection.shared_from_this(), &send_queue}, connection.id};
  send_queue.set_handle(receiver.handle);
  try {
    if (!refusal) {
      login.prepare();
      connection.driver.outlet.transport().start(connection.make_inlet());
      return login.begin();
    }
  } catch (...) {
    refusal = reason_of_current_exception(Cause::transport_error);
  }
  receive_queue.drop();
  abort(std::move(*refusal));
}

void Session::advance_to(Phase phase) noexcept {
  if (!reached(phase)) phase_.store(phase, std::memory_order_release);
  if (phase < Phase::close_requested) return;
  receiver.stranger = false;  // but it stays on the runtime's list for as long as it has a place
  memberships.leave_all(send_queue);
  send_queue.leave_fast_path();
}

void Session::stop_sending(Phase phase) noexcept {
  advance_to(phase);
  send_queue.drop_open_batch();
}

void Session::command(Control control) {
  if (reached(Phase::ended)) return;
  const Sequencer::Turn in_turn{sequencer()};
  port.send(std::move(control));
}

void Session::counted_command(Control control) {
  send_queue.count_submitted(0);
  control.counted = true;
  command(std::move(control));
}

void Session::greet(const std::function<void(const Connection&)>& host, const char* thrower) {
  const EndpointState& here = endpoint();
  const Connection own = handle();
  try {
    host(own);
  } catch (...) {
    is_at(here) ? close_for_throw(thrower) : log_throw(thrower);
  }
}

void Session::introduce(const std::function<void(const Connection&)>& host, const char* thrower) {
  const EndpointState& here = endpoint();
  const Connection own = handle();
  greet(host, thrower);
  // A handler that has thrown has not made the game ready for its packets.
  if (is_at(here) && closed_here_) receive_queue.drop();
}

void Session::set_usher(std::shared_ptr<Usher> next) {
  std::erase_if(values, [](const auto& value) { return *value.first == typeid(Usher); });
  ushered = false;
  if (!next) return;
  values.emplace_back(&typeid(Usher), std::move(next));
  ushered = true;
  endpoint().in.schedule(*this);
}

std::shared_ptr<Usher> Session::usher() const noexcept {
  const auto found = std::find_if(values.begin(), values.end(),
                                  [](const auto& value) { return *value.first == typeid(Usher); });
  return std::static_pointer_cast<Usher>(found->second);
}

Activity::Scope Session::enter(Callback callback) const noexcept {
  return {endpoint().meter.activity, {callback, connection.id}};
}

void Session::deliver_to_usher(ByteView packet) {
  const auto call = enter(Callback::login);
  introduce([&](const Connection& own) { usher()->on_packet(own, packet, receive_queue.has_packet()); },
            "the login");
}

bool Session::deliver_event() {
  if (has_news()) {
    const auto call = enter(Callback::login);
    introduce([&](const Connection& own) { usher()->on_news(own); }, "the login");
    return true;
  }
  if (!must_be_announced()) return receiver.arriving ? deliver_arrival() : send_queue.deliver_event();
  unannounced = false;
  const auto call = enter(Callback::on_open);
  const auto* const handler = endpoint().in.open_handler.get();
  introduce(
      [handler](const Connection& own) {
        if (handler != nullptr) (*handler)(own);
      },
      "the open handler");
  return true;
}

void Session::set_rate_limits(const RateLimits& limits) {
  if (splice_rates) return splice_rates->set(limits, endpoint().shared.now());
  in_order([this, limits] {
    if (reached(Phase::close_queued)) return;
    counted_command({.kind = Control::Kind::limit_rates, .rates = limits});
    endpoint().out.submit();
  });
}

void Session::close(CloseReason reason, Duration linger) {
  closed_here_ = true;
  if (reached(Phase::close_requested)) return;
  advance_to(Phase::close_requested);
  linger_ = linger;
  if (reason.cause == Cause::local_close && !connection.driver.outlet.peer_gone())
    connection.parting = std::make_unique<CloseReason>(reason);
  close_by(after(endpoint().shared.now(), endpoint().limits().close_timeout));
  in_order([this, reason = std::move(reason)] {
    if (reached(Phase::close_queued)) return;
    send_queue.seal();
    advance_to(Phase::close_queued);
    command({.kind = Control::Kind::close, .linger = linger_ > Duration::zero(), .reason = reason});
    endpoint().out.submit();
  });
}

void Session::abort(CloseReason reason) {
  closed_here_ = true;
  if (!reached(Phase::lingering) && !endpoint().shared.stopping) connection.given_up = true;
  stop_sending(Phase::close_queued);
  close_by(never);
  in_order([this, reason = std::move(reason)] {
    command({.kind = Control::Kind::abort, .reason = reason});
    endpoint().out.submit();
  });
}

bool Session::redirect(std::string url, std::string token) {
  const Outlet& outlet = connection.driver.outlet;
  if (connection.side != Side::server || outlet.actor_link() == nullptr) return false;
  if (reached(Phase::close_requested) || outlet.closed() || outlet.peer_gone() || endpoint().shared.stopping)
    return false;
  redirected_ = true;
  advance_to(Phase::close_requested);
  close_by(after(endpoint().shared.now(), endpoint().limits().close_timeout));
  in_order([this, url = std::move(url), token = std::move(token)] {
    if (reached(Phase::close_queued)) return;
    send_queue.seal();
    advance_to(Phase::close_queued);
    command({.kind = Control::Kind::redirect, .url = url, .token = token});
    endpoint().out.submit();
  });
  return true;
}

void Session::close_for_throw(const char* thrower) {
  if (reached(Phase::close_requested)) log_throw(thrower);
  close({Cause::handler_error, fmt::format("{} threw: {}", thrower, current_exception_text())});
}

void Session::log_throw(const char* thrower) const {
  connection.log(LogLevel::error, fmt::format(": {} threw: {}", thrower, current_exception_text()));
}

void Session::close_by(TimePoint deadline) {
  close_by_ = deadline;
  receive_queue.watch_held_input();
  renew_deadline();
}

void Session::renew_deadline() {
  const TimePoint next = std::min({login.deadline(), close_by_, receive_queue.deadline()});
  if (endpoint().sessions.set_deadline(*this, next)) endpoint().in.request_drain();
}

void Session::on_deadline() {
  const TimePoint now = endpoint().shared.now();
  if (now < close_by_) {
    if (now >= login.deadline()) login.on_deadline();
  } else if (reached(Phase::lingering)) {
    abort({Cause::local_close});
  } else if (redirected_) {
    abort({Cause::close_timeout,
           fmt::format("the client did not follow its redirect within limits.close_timeout = {} ms",
                       endpoint().limits().close_timeout / std::chrono::milliseconds{1})});
  } else {
    abort({Cause::close_timeout,
           fmt::format("{} bytes were unsent after limits.close_timeout = {} ms", connection.outbound().bytes,
                       endpoint().limits().close_timeout / std::chrono::milliseconds{1})});
  }
  receive_queue.on_deadline(now);
  renew_deadline();
}

void Session::follow_limits() {
  count_for_host(connection, endpoint().limits(), *endpoint().runtime.registry);
  renew_deadline();
  send_queue.limits().note_progress();
}

// A shutdown has no drains, and waits for no linger.
void Session::shut_down() {
  if (!reached(Phase::close_requested)) {
    receive_queue.drop();
    close({Cause::shutdown});
  }
  const bool cuts_short =
      reached(Phase::lingering) ? std::exchange(linger_, {}) != Duration::zero() : login.needs_drains();
  if (!cuts_short || reached(Phase::ended)) return;
  receive_queue.drop();
  abort({Cause::shutdown});
}

void Session::absorb(const Report& report, ByteView payload) {
  const auto on_made_reliable = [&](MadeReliable made) {
    connection.log(
        LogLevel::warning,
        fmt::format(": the cipher {} sends every packet reliably and on one channel, whatever its options "
                    R"(say; for unreliable packets and channels, use {}cipher = "aes-gcm-salted" or the )"
                    "secure handshake",
                    to_string(made.cipher), needs_key(login.codec) ? "" : R"(format = "native" with )"));
  };
  std::visit(
      Overloaded{[&](DecodedBatch /*batch*/) { receive_queue.park(batch_of(report, payload)); },
                 [&](Stalled) { receive_queue.note_stall(); }, [&](Flushed) { send_queue.note_flushed(); },
                 [&](Lingering) {
                   advance_to(Phase::lingering);
                   close_by(after(endpoint().shared.now(), linger_));
                 },
                 [&](PeerLeft) { receive_queue.watch_held_input(); },
                 [&](OutputEnded) {
                   closed_here_ = true;
                   stop_sending(Phase::close_queued);
                   close_by(never);
                   endpoint().in.schedule(*this);
                 },
                 [&](Ended) { conclude(); }, [&](Verdict verdict) { send_queue.note_verdict(verdict); },
                 [&](OutletCall call) {
                   const Sequencer::Turn in_turn{sequencer()};
                   connection.driver.relay(call, payload);
                 },
                 [&](Secured) { login.note_secured(); }, on_made_reliable, [](Fenced) {}},
      report.event);
}

void Session::on_ready() {
  if (reached(Phase::finished)) return;
  const Sequencer::Turn in_turn{sequencer()};
  if (journey_) {  // a reload or a shutdown may have passed it on the way
    follow_limits();
    if (endpoint().shared.stopping) shut_down();
    endpoint().in.schedule(*this);
  }
  if (ushered) endpoint().in.schedule(*this);
  if (connection.displaced) receive_queue.drop();  // it must not keep its place for the sake of a packet
  receive_queue.take_input();
  send_queue.limits().note_progress();
}

/// The driver has ended, and no other thread will touch the outlet again.
void Session::conclude() {
  stop_sending(Phase::ended);
  if (Loop* loop = connection.loop) {
    port.send({.kind = Control::Kind::release});
    loop->connections -= 1;
    if (journey_) connection.router->forget(receiver);
  }
  if (receipts) receipts->give_up_all();
  endpoint().out.publish_submitted();
  endpoint().shared.totals.send.subtract(connection.unsent());
  close_by(never);
  endpoint().in.schedule(*this);
}

void Session::finish() {
  const Connection last = receiver.handle;
  EndpointState& here = endpoint();
  here.out.forget(send_queue);
  here.sessions.remove(*this);
  record_end(connection, here.runtime);
  advance_to(Phase::finished);
  release_resources();
  const auto call = enter(Callback::on_close);  // what the host attached ends in it too
  if (has_tasks) end_tasks();
  try {
    if (ushered) usher()->on_end(last, connection.reason());
  } catch (...) {
    log_throw("the login");
  }
  try {
    if (here.in.close_handler && !unannounced) (*here.in.close_handler)(last, connection.reason());
  } catch (...) {
    log_throw("the close handler");
  }
  release_values();
}

void Session::detach() noexcept {
  stop_sending(Phase::finished);
  connection.driver.intake.shut();
}

void Session::release_resources() noexcept {
  const Connection last = journey_ ? Connection{receiver.handle} : std::move(receiver.handle);
  journey_.reset();
  receive_queue.release();
  send_queue.release();
  connection.driver.release();
}

}  // namespace tickferry::detail
