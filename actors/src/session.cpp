// A session's life: opening, switching, activation and the ways it ends.
#include "session.hpp"

#include <stdexcept>
#include <utility>

#include "endpoint_state.hpp"
#include "link.hpp"
#include "runtime_state.hpp"

namespace tickferry::detail {

Link::Link(EndpointState& home, ConnectionId number, std::unique_ptr<Transport> transport,
           ConnectionOptions options)
    : shared{home.shared},
      endpoint{home},
      id{number},
      traits{transport->traits()},
      opened{shared.now()},
      name{printable(options.name, 64)},
      owned_session{home.session_pool->make(*this, home, *options.codec, std::move(options.pool))},
      receiver{&session.receiver()},
      pipeline{*this,
               {.format = options.codec->format,
                .side = options.side,
                .max_batch = shared.limits.max_batch,
                .max_packets = shared.limits.max_packets,
                .peers = std::move(options.peers)},
               home.codec_thread,
               home},
      outlet{*this, std::move(transport), home},
      intake{*this, home.inbox} {}

Session::Session(Link& link, EndpointState& endpoint, const CodecOptions& codec, std::string pool)
    : endpoint_{&endpoint},
      link_{link},
      receiver_{endpoint.receivers.acquire(*this)},
      polled_at_{link.opened},
      codec_{codec},
      pool_{std::move(pool)} {}

Session* Session::of(const Connection& connection, const char* call) {
  auto* session = static_cast<Session*>(connection.batch_.get());
  if (session == nullptr || session->endpoint_ == nullptr) return nullptr;
  session->endpoint_->require_game_thread(call);
  return session;
}

const Link* Session::link_of(const Connection& connection) noexcept {
  return connection.batch_ ? &static_cast<Session&>(*connection.batch_).link_ : nullptr;
}

void Session::start(std::optional<CloseReason> refusal) {
  const std::shared_ptr<Link> link = link_.shared_from_this();
  receiver_.handle.batch_ = std::shared_ptr<OpenBatch>{link, this};
  receiver_.handle.id_ = link_.id;
  endpoint_->set_deadline(*this, after(link_.opened, endpoint_->shared.limits.handshake_timeout));
  try {
    if (!refusal) link_.outlet.transport().start(std::shared_ptr<Inlet>{link, &link_.intake});
  } catch (...) {
    refusal = CloseReason{Cause::transport_error, current_exception_text()};
  }
  if (refusal) abort(std::move(*refusal));
}

void Session::command(Control control) {
  if (ended_) return;
  if (lane_ != nullptr) {
    lane_->add_control(link_, std::move(control));
  } else {
    link_.pipeline.apply(control);
  }
}

void Session::switch_codec(Control control) {
  const bool inbound = control.direction != Direction::outbound;
  const bool outbound = control.direction != Direction::inbound;
  if (inbound && activated_) {
    throw std::logic_error{
        "an inbound switch after activate() has no exact position, because frames are decoded ahead of the "
        "game: switch before activate(), or pass Direction::outbound"};
  }
  if (control.kind == Control::Kind::encrypt && control.cipher != Cipher::none) {
    if ((inbound && inbound_key_) || (outbound && outbound_key_))
      throw std::logic_error{"encryption is already on"};
    inbound_key_ = inbound_key_ || inbound;
    outbound_key_ = outbound_key_ || outbound;
  }
  if (close_requested_) return;
  limit = cursor;
  endpoint_->sequencer.run(
      [this, alive = receiver_.handle, control = std::move(control), outbound]() mutable {
        if (outbound) seal();
        if (!sealed_off_) {
          count_submitted(0);
          command(control);
        }
        wipe(control.key);
      });
}

void Session::activate() {
  if (activated_ || close_requested_) return;
  if (receiver_.blocked)
    throw std::logic_error{"activate() would decode held input: call resume_input() first"};
  activated_ = true;
  link_.phase = Phase::active;
  link_.intake.end_handshake();
  endpoint_->set_deadline(*this, never);
  endpoint_->sequencer.run([this, alive = receiver_.handle] {
    if (sealed_off_) return;
    if (!endpoint_->lanes.empty()) {
      lane_ = &endpoint_->least_loaded_lane(pool_);
      lane_->loop().connections += 1;
      link_.loop = &lane_->loop();
    }
    command({.kind = Control::Kind::activate});
    endpoint_->ship();
  });
}

void Session::stop_accepting() {
  close_requested_ = true;
  limit = cursor;
  link_.phase = Phase::closing;
}

void Session::close(CloseReason reason, Duration linger) {
  drop_input();
  if (close_requested_) return;
  stop_accepting();
  linger_ = linger;
  endpoint_->set_deadline(*this, after(endpoint_->shared.now(), endpoint_->shared.limits.close_timeout));
  endpoint_->sequencer.run([this, alive = receiver_.handle, reason = std::move(reason)] {
    if (sealed_off_) return;
    seal();
    sealed_off_ = true;
    command({.kind = Control::Kind::close, .reason = reason, .linger = linger_ > Duration::zero()});
    endpoint_->ship();
  });
}

void Session::abort(CloseReason reason) {
  drop_input();
  stop_accepting();
  sealed_off_ = true;
  drop_open_batch();
  endpoint_->sequencer.run([this, alive = receiver_.handle, reason = std::move(reason)] {
    if (ended_) return;
    command({.kind = Control::Kind::abort, .reason = reason});
    endpoint_->ship();
  });
}

// What was queued before the failure still goes out.
void Session::fail_in_handler(const char* what) {
  if (close_requested_) endpoint_->log_exception(what, *this);
  close({Cause::handler_error, std::string{what} + " threw: " + current_exception_text()}, {});
}

void Session::on_deadline() {
  const Limits& limits = endpoint_->shared.limits;
  const auto milliseconds = [](Duration time) {
    return std::to_string(time / std::chrono::milliseconds{1}) + " ms";
  };
  if (lingering_) {
    abort({Cause::local_close});
  } else if (close_requested_) {
    abort({Cause::close_timeout,
           std::to_string(link_.unsent().bytes) +
               " bytes were unsent after limits.close_timeout = " + milliseconds(limits.close_timeout)});
  } else {
    abort({Cause::handshake_timeout,
           "not activated within limits.handshake_timeout = " + milliseconds(limits.handshake_timeout)});
  }
}

void Session::shut_down() {
  if (ended_) return;
  if (!close_requested_) return close({Cause::shutdown}, {});
  if (std::exchange(lingering_, false)) abort({Cause::shutdown});
}

void Session::drive_outlet(const Report& call, ByteView frame) {
  Outlet& outlet = link_.outlet;
  if (outlet.closed()) return;
  const Sequencer::Turn turn{endpoint_->sequencer};
  outlet.perform(call, frame);
  if (!outlet.closed()) return;
  stop_accepting();
  command({.kind = Control::Kind::abort, .reason = outlet.failure().value_or(CloseReason{})});
  endpoint_->ship();
}

/// The codec has ended, and no other thread will touch the outlet again.
void Session::conclude() {
  stop_accepting();
  sealed_off_ = true;
  drop_open_batch();
  reason_ = link_.pipeline.reason();
  ended_ = true;
  if (lane_ != nullptr) {
    lane_->add_control(link_, {.kind = Control::Kind::release});
    lane_->loop().connections -= 1;
    const Sequencer::Turn turn{endpoint_->sequencer};
    link_.outlet.abort();
  }
  endpoint_->publish_submitted();
  endpoint_->shared.totals.send.subtract(link_.unsent());
  endpoint_->dispatcher.schedule(*this);
}

void Session::finish() {
  EndpointState& endpoint = *endpoint_;
  const Connection handle = std::move(receiver_.handle);
  endpoint.forget(*this);
  endpoint_ = nullptr;
  release_resources();
  endpoint.receivers.release(receiver_);
  try {
    if (const auto* on_close = endpoint.close_handler.get()) (*on_close)(handle, *reason_);
  } catch (...) {
    endpoint.log_exception("the close handler", *this);
  }
}

void Session::detach() noexcept {
  stop_accepting();
  drop_open_batch();
  link_.intake.shut();
  endpoint_ = nullptr;
  if (!reason_) reason_ = link_.pipeline.ended() ? link_.pipeline.reason() : CloseReason{Cause::shutdown};
}

void Session::release_resources() noexcept {
  const Connection last = std::move(receiver_.handle);
  parked_.reset();
  flush_callbacks_.reset();
  reading_ = {};
  link_.pipeline.destroy_chain();
  link_.outlet.abort();
  link_.outlet.destroy_transport();
}

}  // namespace tickferry::detail
