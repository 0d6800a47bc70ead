#include "net/webrtc/peer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace tickferry::detail::webrtc {
namespace {

using namespace std::chrono_literals;

/// The detail of a fault may tell of the host's insides.
CloseReason farewell_for(const CloseReason& reason) {
  if (reason.cause == Cause::local_close) return reason;
  if (reason.cause == Cause::bad_token) return {reason.cause, "bad_token: " + reason.detail};
  return {reason.cause, std::string{to_string(reason.cause)}};
}

Dialect dialect_of(const ListenRequest& request) {
  if (request.url.scheme->format == Format::nethernet) return Dialect::nethernet;
  return request.options.format == Format::raw ? Dialect::raw : Dialect::native;
}

}  // namespace

PeerSettings::PeerSettings(const ListenRequest& request)
    : dialect{dialect_of(request)},
      max_frame{largest_frame(request.options.format.value_or(Format::native), request.limits.max_batch),
                "limits.max_batch, as a frame"},
      max_stranger_frame{
          largest_frame(request.options.format.value_or(Format::native),
                        std::min(request.limits.handshake_max_batch, request.limits.max_batch)),
          "limits.handshake_max_batch, as a frame"},
      time_to_join{request.options.timeout.value_or(usual_timeout)},
      timeout{request.options.timeout.value_or(30s)} {
  if (!request.options.token_key_file.empty()) max_stranger_frame = max_frame;
}

Peer::Peer(std::shared_ptr<const PeerSettings> settings, const Offer& offer, TimePoint now)
    : settings_{std::move(settings)},
      fingerprints_{offer.fingerprints},
      role_{offer.own_role},
      sctp_port_{offer.sctp_port},
      max_message_{offer.max_message},
      deadline_{now + settings_->time_to_join},
      heard_{now} {}

void Peer::attempt(const auto& step) {
  try {
    if (!is_finished()) step();
  } catch (const Fault& fault) {
    finish({fault.cause(), fault.what()});
  } catch (const std::exception& error) {
    finish({Cause::transport_error, error.what()});
  }
}

void Peer::begin() {
  attempt([&] {
    if (!dtls_) dtls_ = std::make_unique<Dtls>(settings_->dtls, role_, std::move(fingerprints_));
  });
}

bool Peer::receive(ByteView datagram, TimePoint now) {
  bool proven = false;
  attempt([&] {
    if (!dtls_) return;
    const std::vector<Bytes> records = dtls_->receive(datagram);
    if (dtls_->is_established() && !association_) {
      auto association = sctp::Association::connect(
          sctp_port_, static_cast<std::uint32_t>(now.time_since_epoch().count()), now);
      channels_ = std::make_unique<Channels>(*association, settings_->dialect, max_message_,
                                             settings_->max_stranger_frame);
      association_ = std::move(association);
    }
    proven = !records.empty();
    if (proven) heard_ = association_->now = now;
    for (const Bytes& record : records) association_->receive(record);
    if (association_) read_channels(now);
    if (dtls_->is_closed_by_peer() || (association_ && association_->end)) {
      const CloseReason end = association_ ? association_->end.value_or(CloseReason{Cause::remote_close})
                                           : CloseReason{Cause::remote_close};
      finish(channels_ && channels_->farewell && !end.is_fault() ? *channels_->farewell : end);
    }
  });
  return proven;
}

void Peer::read_channels(TimePoint now) {
  if (end_ || is_closing()) association_->messages.clear();
  try {
    channels_->read();
  } catch (const Fault& fault) {
    fail({fault.cause(), fault.what()}, now);
  }
  if (stage_ != Stage::open || !(was_opened_ || channels_->was_opened())) return;
  if (!std::exchange(was_opened_, true)) deadline_ = never;
  // Its farewell is on another stream, and may have been passed.
  if (channels_->is_closed_by_peer())
    deadline_ = std::min(deadline_, channels_->may_get_farewell() ? now + 500ms : now);
}

bool Peer::send(std::uint8_t channel, ByteView frame, Reliability reliability, TimePoint now) {
  if (is_closing() || !channels_ || channels_->is_closed_by_peer()) return false;
  if (!channels_->has_room(reliability)) {
    if (!refused_ || may_be_lost(reliability)) refused_ = reliability;
    return false;
  }
  association_->now = now;
  attempt([&] {
    try {
      channels_->send(channel, frame, reliability);
    } catch (const Fault& fault) {
      fail({fault.cause(), fault.what()}, now);
    }
  });
  backlog_ = association_->in_flight.reliable_bytes + association_->in_flight.unreliable_bytes;
  return !end_;
}

bool Peer::take_room() {
  if (!refused_ || is_closing() || !channels_->has_room(*refused_)) return false;
  refused_.reset();
  return true;
}

void Peer::close(const CloseReason& reason, bool in_a_hurry, TimePoint now) {
  constexpr std::size_t last_word_bytes = std::size_t{16} << 10U;
  if (stage_ > Stage::delivering) return;
  if (!was_opened_) return finish(reason);
  if (!farewell_) farewell_ = farewell_for(reason);
  const Duration patience = !in_a_hurry                   ? settings_->timeout
                            : backlog_ <= last_word_bytes ? Duration{750ms}
                                                          : Duration{};
  deadline_ = std::min(deadline_, now + patience);
  stage_ = Stage::delivering;
}

void Peer::fail(const CloseReason& reason, TimePoint now) {
  if (!end_) end_ = reason;
  close(reason, true, now);
}

TimePoint Peer::advance(TimePoint now) {
  TimePoint due = never;
  attempt([&] {
    if (association_) association_->now = now;
    due = keep_time(now);
    if (is_finished()) return;
    if (dtls_) due = std::min(due, after(now, dtls_->advance()));
    if (!association_) return;
    due = std::min({due, keep_alive(now), association_->advance()});
    if (is_finished()) return;
    for (const Bytes& packet : association_->output.take()) dtls_->send(packet);
    if (association_->end) finish(*association_->end);
  });
  return is_finished() ? never : due;
}

TimePoint Peer::keep_time(TimePoint now) {
  if (!was_opened_) {
    if (now >= deadline_) finish(why_not_open());
    return deadline_;
  }
  const sctp::Association::InFlight& held = association_->in_flight;
  if (!end_) backlog_ = held.reliable_bytes + (is_closing() ? 0 : held.unreliable_bytes);
  if (stage_ == Stage::open && now >= deadline_) {
    part(channels_->farewell.value_or(CloseReason{Cause::remote_close}), now);
  } else if (stage_ == Stage::delivering &&
             (held.reliable_bytes == 0 || now >= deadline_ || channels_->is_closed_by_peer())) {
    part(held.reliable_bytes == 0
             ? CloseReason{Cause::remote_close}
             : CloseReason{Cause::transport_error, "the peer did not take the last frames"},
         now);
  }
  if (stage_ == Stage::parting && (now >= deadline_ || (held.reliable_bytes == 0 && channels_->are_closed())))
    finish({Cause::remote_close});
  return deadline_;
}

TimePoint Peer::keep_alive(TimePoint now) {
  if (!was_opened_) return never;
  if (now - heard_ >= settings_->timeout) {
    finish({Cause::transport_error, fmt::format("the peer has been silent for the listener's timeout, {} ms",
                                                settings_->timeout / 1ms)});
    return never;
  }
  if (now >= next_ping_) {
    association_->ping();
    next_ping_ = now + std::min<Duration>(settings_->timeout / 8, 2s);
  }
  return std::min(next_ping_, heard_ + settings_->timeout);
}

void Peer::part(const CloseReason& end, TimePoint now) {
  if (!end_) end_ = end;
  stage_ = Stage::parting;
  deadline_ = now + 1s;
  channels_->close(farewell_);
}

void Peer::finish(const CloseReason& end) {
  if (!end_) end_ = end;
  stage_ = Stage::finished;
  if (dtls_) dtls_->close();
}

CloseReason Peer::why_not_open() const {
  return {Cause::handshake_timeout,
          !dtls_ ? "no datagram of its has come; check the firewall for UDP, and behind NAT, set `advertise`"
          : !association_                            ? "it did not finish the DTLS handshake"
          : !association_->is_connected              ? "it did not finish the SCTP handshake"
          : settings_->dialect == Dialect::nethernet ? "it opened no data channel named ReliableDataChannel"
                                                     : "it opened no data channel named `reliable`"};
}

Datagrams Peer::take_datagrams() { return dtls_ ? std::exchange(dtls_->output, {}) : Datagrams{}; }

std::vector<Frame> Peer::take_frames() {
  return channels_ ? std::exchange(channels_->frames, {}) : std::vector<Frame>{};
}

void Peer::set_input(bool takes_data, bool is_stranger) {
  if (!association_) return;
  association_->guard.takes_data = takes_data || is_closing();
  channels_->max_frame = is_stranger ? settings_->max_stranger_frame : settings_->max_frame;
}

std::size_t Peer::memory() const {
  return association_ && !is_finished() ? association_->memory() + channels_->unfinished() : 0;
}

Peer::Quality Peer::quality() const {
  if (!association_ || is_finished()) return {};
  const double seconds = std::chrono::duration<double>{association_->rtt}.count();
  return {association_->rtt, association_->output.loss(),
          seconds == 0
              ? 0
              : static_cast<std::uint64_t>(static_cast<double>(association_->congestion_window()) / seconds)};
}

}  // namespace tickferry::detail::webrtc
