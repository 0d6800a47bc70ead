#include "net/quic/peer.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "net/quic/callbacks.hpp"
#include "net/quic/credentials.hpp"
#include "net/quic/ngtcp2/internals.h"

namespace tickferry::detail::quic {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t room_beside_ack = packet_size - 80;
constexpr std::uint64_t stream_window = std::uint64_t{16} << 20U;
constexpr std::uint64_t stranger_window = std::uint64_t{64} << 10U;

ngtcp2_duration ticks_of(Duration time) noexcept { return static_cast<ngtcp2_duration>(time.count()); }

Path path_of(const ngtcp2_path& view) noexcept {
  const auto address_of = [](const ngtcp2_addr& from) {
    platform::SocketAddress address{.size = static_cast<std::uint32_t>(from.addrlen)};
    std::memcpy(address.bytes.data(), from.addr, std::min<std::size_t>(address.size, address.bytes.size()));
    return address;
  };
  return {address_of(view.local), address_of(view.remote)};
}

ngtcp2_settings settings_for(const Peer::Setup& setup, ngtcp2_tstamp now) {
  // Packets have one size, so a path that shrinks to it goes on working. With `no_pmtud`, ngtcp2 would still
  // search for a larger one after a migration, so it is given nothing to try.
  static constexpr std::uint16_t out_of_reach = 9000;
  ngtcp2_settings settings;
  ngtcp2_settings_default(&settings);
  settings.initial_ts = now;
  settings.initial_rtt = ticks_of(150ms);
  settings.ack_thresh = most_awaiting_ack;  // hold_ack() has the usual rule
  settings.cc_algo = NGTCP2_CC_ALGO_RENO;
  settings.max_tx_udp_payload_size = packet_size;
  settings.no_tx_udp_payload_size_shaping = 1;
  settings.pmtud_probes = &out_of_reach;
  settings.pmtud_probeslen = 1;
  if (setup.greeting && !setup.greeting->retry_token.empty()) {
    settings.token = setup.greeting->retry_token.data();
    settings.tokenlen = setup.greeting->retry_token.size();
    settings.token_type = NGTCP2_TOKEN_TYPE_RETRY;
  }
  return settings;
}

ngtcp2_transport_params parameters_for(const Peer::Setup& setup) {
  ngtcp2_transport_params parameters;
  ngtcp2_transport_params_default(&parameters);
  parameters.initial_max_streams_uni = control_lane + 1;
  parameters.initial_max_stream_data_uni = stream_window;
  parameters.initial_max_data = setup.greeting ? stranger_window : stream_window;
  parameters.max_idle_timeout = ticks_of(setup.timeout);
  parameters.max_udp_payload_size = 1472;
  parameters.max_datagram_frame_size = 65535;
  if (!setup.greeting) return parameters;
  parameters.original_dcid = setup.greeting->first_id;
  parameters.original_dcid_present = 1;
  parameters.retry_scid = setup.greeting->header.dcid;
  parameters.retry_scid_present = setup.greeting->retry_token.empty() ? 0 : 1;
  return parameters;
}

CloseReason reason_in(const ngtcp2_ccerr& told) {
  const std::string text{text_of({told.reason, std::min(told.reasonlen, longest_reason)})};
  const std::uint64_t code = told.error_code;
  const bool of_game = told.type == NGTCP2_CCERR_TYPE_APPLICATION;
  if (of_game && code < refused_token_code)
    return {Cause::remote_close, text, static_cast<std::uint32_t>(code)};
  if (of_game && code == refused_token_code) return {Cause::bad_token, text};
  if (of_game ? code == refused_code : code == NGTCP2_CONNECTION_REFUSED)
    return {Cause::transport_error, "the server has refused the connection: " + text};
  if (!of_game && (code == NGTCP2_NO_ERROR || code == NGTCP2_APPLICATION_ERROR))
    return {Cause::remote_close, text};
  if (!of_game && code == (NGTCP2_CRYPTO_ERROR | SSL_AD_NO_APPLICATION_PROTOCOL))
    return {Cause::bad_handshake, "the server has another format, or is not tickferry's"};
  if (!of_game && (code & ~std::uint64_t{0xff}) == NGTCP2_CRYPTO_ERROR) {
    return {Cause::bad_handshake, std::string{"the peer has refused the handshake: "} +
                                      SSL_alert_desc_string_long(static_cast<int>(code & 0xffU))};
  }
  return {Cause::transport_error, fmt::format("the peer has closed with QUIC's error {:#x}: {}", code, text)};
}

/// Gathers packets of one size for one path, which the system can then send in one call.
class Burst {
 public:
  static constexpr std::size_t most = 24;

  explicit Burst(Peer::Network& network) noexcept : network_{network} {}  // NOLINT(*-member-init): `bytes_`

  /// Room for a packet. There are at most `most`.
  [[nodiscard]] std::uint8_t* next() noexcept { return &bytes_[end_]; }
  void add(const Path& path, std::size_t size) {
    if (size > each_ || path != path_ || (end_ - begin_) % each_ != 0) send();
    if (begin_ == end_) each_ = size;
    path_ = path;
    end_ += size;
  }
  void send() {
    if (begin_ != end_) network_.transmit(path_, {&bytes_[begin_], end_ - begin_}, each_);
    begin_ = end_;
  }

 private:
  Peer::Network& network_;
  Path path_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t each_ = 0;
  std::array<std::uint8_t, most * packet_size> bytes_;
};

}  // namespace

ngtcp2_path view_of(const Path& path) noexcept {
  const auto view = [](const platform::SocketAddress& address) {
    return ngtcp2_addr{reinterpret_cast<ngtcp2_sockaddr*>(const_cast<std::uint8_t*>(address.bytes.data())),
                       static_cast<ngtcp2_socklen>(address.size)};
  };
  return {view(path.local), view(path.remote), nullptr};
}

// If the generator fails, so does every handshake.
void fill_randomly(void* bytes, std::size_t size) noexcept {
  RAND_bytes(static_cast<unsigned char*>(bytes), static_cast<int>(size));
}

ngtcp2_cid random_id() noexcept {
  ngtcp2_cid id{sizeof(Route), {}};
  fill_randomly(id.data, id.datalen);
  return id;
}

Peer::Peer(Network& network, Sender& sender, Receiver& receiver, Setup setup, TimePoint now)
    : network_{network},
      sender_{sender},
      receiver_{receiver},
      is_server_{setup.greeting.has_value()},
      timeout_{setup.timeout},
      tls_{std::move(setup.tls)},
      controller_{now},
      now_{now} {
  const ngtcp2_cid own_id = random_id();
  Route route = 0;
  std::memcpy(&route, own_id.data, sizeof route);
  network.add_route(route);

  const ngtcp2_cid peer_id = setup.greeting ? setup.greeting->header.scid : random_id();
  const ngtcp2_path path = view_of(setup.path);
  const ngtcp2_callbacks callbacks = Callbacks::table();
  const ngtcp2_settings settings = settings_for(setup, stamp());
  const ngtcp2_transport_params parameters = parameters_for(setup);
  const auto make = is_server_ ? ngtcp2_conn_server_new_versioned : ngtcp2_conn_client_new_versioned;
  if (make(&conn_, &peer_id, &own_id, &path, NGTCP2_PROTO_VER_V1, NGTCP2_CALLBACKS_VERSION, &callbacks,
           NGTCP2_SETTINGS_VERSION, &settings, NGTCP2_TRANSPORT_PARAMS_VERSION, &parameters,
           heap_.allocator(), this) != 0) {
    throw std::bad_alloc{};
  }
  tickferry_ngtcp2_take_control(conn_);
  tls_->attach(conn_);
}

Peer::~Peer() { ngtcp2_conn_del(conn_); }

ngtcp2_tstamp Peer::stamp() const noexcept { return ticks_of(now_.time_since_epoch()); }

std::size_t Peer::in_flight() const noexcept {
  ngtcp2_conn_info info;
  ngtcp2_conn_get_conn_info(conn_, &info);
  return info.bytes_in_flight;
}

void Peer::add_to(WorkingSet& set) const noexcept {
  set.add(WorkingSet::both, this, sizeof *this);
  if (conn_ == nullptr || !established_) return;
  tickferry_ngtcp2_list_memory(
      conn_,
      [](void* to, int use, const void* memory, std::size_t size) {
        static_cast<WorkingSet*>(to)->add(static_cast<WorkingSet::Use>(use), memory, size);
      },
      &set);
  set.add(WorkingSet::both, uncredited_.data(), uncredited_.size() * sizeof(std::size_t));
}

void Peer::begin_traffic() {
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(tls_->ssl(), &protocol, &size);
  if (size == 0) throw Fault{Cause::bad_handshake, "the peer names no protocol with ALPN"};
  established_ = true;
  confirmed_ = is_server_;
  tickferry_ngtcp2_allow_spare_ids(conn_);

  // Around a datagram stand a packet's first byte, id, number and tag, and a frame's type and length.
  constexpr std::uint64_t frame = 3;
  constexpr std::uint64_t least_useful = 256;
  const ngtcp2_transport_params& peer = *ngtcp2_conn_get_remote_transport_params(conn_);
  const std::uint64_t around = 1 + ngtcp2_conn_get_dcid(conn_)->datalen + 4 + 16;
  const std::uint64_t room = std::min(
      std::min<std::uint64_t>(packet_size, peer.max_udp_payload_size) - around, peer.max_datagram_frame_size);
  peers_ack_delay_ = Duration{peer.max_ack_delay};
  sender_.begin(room < least_useful ? 0 : room - frame, now_);
  const Duration idle =
      peer.max_idle_timeout == 0 ? timeout_ : Duration{std::min(ticks_of(timeout_), peer.max_idle_timeout)};
  keep_alive_ =
      std::clamp<Duration>(idle / 4, 10ms, 2s) * (is_server_ ? 5 : 4) / 4;  // so that only one end asks
}

void Peer::receive(const Path& path, ByteView datagram, TimePoint arrival) {
  advance(arrival);
  if (last_word_ && now_ - last_word_->answered > 100ms && last_word_->packet.size() <= 3 * datagram.size()) {
    last_word_->answered = now_;
    network_.transmit(path, last_word_->packet, packet_size);
  }
  if (end_) return;
  if (tls_) ERR_clear_error();  // OpenSSL would take an earlier one for this session's
  const ngtcp2_path view = view_of(path);
  const std::uint64_t progress = tickferry_ngtcp2_progress(conn_);
  if (const int error =
          ngtcp2_conn_read_pkt(conn_, &view, nullptr, datagram.data(), datagram.size(), stamp()))
    return fail(error);
  if (tickferry_ngtcp2_progress(conn_) != progress) heard_ = now_;
  for (const std::uint64_t number : std::exchange(receiver_.receipts, {})) sender_.note_receipt(number);
  if (!established_ || !tls_) return;
  ngtcp2_conn_set_tls_native_handle(conn_, nullptr);
  tls_.reset();
}

void Peer::give_credit(std::size_t more) {
  if (end_) return;
  std::size_t total = more;
  for (std::size_t stream = 0; stream < uncredited_.size(); ++stream) {
    const std::size_t taken = std::exchange(uncredited_[stream], 0);
    const auto id = static_cast<std::int64_t>((4 * stream) + (is_server_ ? 2 : 3));
    if (taken != 0 && ngtcp2_conn_extend_max_stream_offset(conn_, id, taken) != 0)
      return fail(NGTCP2_ERR_NOMEM);
    total += taken;
  }
  ngtcp2_conn_extend_max_offset(conn_, total);
}

TimePoint Peer::send(TimePoint now) {
  advance(now);
  if (end_) return repeat_last_word();
  if (established_) {
    // A client whose address has changed hears nothing until it has sent from the new one.
    const bool expects_more = !is_server_ && now_ - last_data_ < 700ms;
    ngtcp2_conn_set_keep_alive_timeout(conn_,
                                       ticks_of(std::min<Duration>(keep_alive_, expects_more ? 300ms : 1h)));
  }
  const TimePoint ack_due = hold_ack();
  const bool has_expired = ngtcp2_conn_get_expiry(conn_) <= stamp();
  if (has_expired) {
    if (const int error = ngtcp2_conn_handle_expiry(conn_, stamp())) return fail(error), repeat_last_word();
  }
  sender_.tidy(now_);
  // Whatever else ngtcp2 has to say can go with the acknowledgement.
  const bool can_wait =
      held_since_ && !has_expired && sender_.unsent() == 0 && tickferry_ngtcp2_is_in_a_hurry(conn_) == 0;
  const bool is_done = can_wait || write_all();
  if (end_) return repeat_last_word();

  ngtcp2_conn_info info;
  ngtcp2_conn_get_conn_info(conn_, &info);
  if (established_) rtt_ = Duration{info.smoothed_rtt};
  const TimePoint expiry{Duration{std::min(ngtcp2_conn_get_expiry(conn_), ticks_of(forever))}};
  const TimePoint next =
      std::min({expiry, controller_.take_wake_up(), sender_.deadline(), held_since_ ? ack_due : never});
  release_ack(false);
  return is_done ? std::max(next, now_ + 1us) : now_;
}

TimePoint Peer::hold_ack() {
  const tickferry_ngtcp2_owed owed = tickferry_ngtcp2_owed_ack(conn_);
  if (owed.since == UINT64_MAX || owed.is_urgent != 0) return never;
  const TimePoint until = patience_.hold_until(TimePoint{Duration{owed.since}}, receiver_.patience);
  if (until <= now_) {
    if (owed.packets >= 2) tickferry_ngtcp2_hasten_ack(conn_);  // RFC 9000, section 13.2.2
    return never;
  }
  held_since_ = owed.since;
  tickferry_ngtcp2_owe_ack_since(conn_, UINT64_MAX);
  return until;
}

void Peer::release_ack(bool at_once) noexcept {
  if (!held_since_) return;
  tickferry_ngtcp2_owe_ack_since(conn_, *std::exchange(held_since_, {}));
  if (at_once) tickferry_ngtcp2_hasten_ack(conn_);
}

void Peer::offer_patience(std::optional<Duration> offer) {
  constexpr Duration late_timer = 5ms;
  if (!offer) return;
  Buffer body;
  put_number(body, static_cast<std::uint64_t>(*offer / 1ms));
  sender_.add_message(Message::patience, body.view());
  offer_unsent_ = true;
  const Duration allowed = *offer == Duration::zero() ? *offer : *offer + late_timer;
  tickferry_ngtcp2_expect_ack_delay(conn_, ticks_of(std::max(peers_ack_delay_, allowed)));
}

bool Peer::write_all() {
  if (!established_ || sender_.unsent() == 0) return write_burst();
  const bool peer_sends = now_ - last_data_ < 1s;  // or it has no use for an offer
  offer_patience(patience_.begin_sending(peer_sends && controller_.is_at_ease(), now_, rtt_));
  open_streams();
  const bool is_done = end_ || write_burst();
  if (end_ || sender_.unsent() == 0) return is_done;
  // What is left waits for acknowledgements, so those must not wait too.
  const std::optional<Duration> offer = patience_.withdraw(now_, rtt_);
  offer_patience(offer);
  return offer ? false : is_done;
}

void Peer::open_streams() {
  for (Sender::Lane& lane : sender_.lanes()) {
    if (lane.stream_id >= 0 || lane.stream.unsent() == 0) continue;
    const int error = ngtcp2_conn_open_uni_stream(conn_, &lane.stream_id, &lane);
    lane.blocked = error != 0;
    if (error != 0 && error != NGTCP2_ERR_STREAM_ID_BLOCKED) return fail(error);
  }
}

bool Peer::write_burst() {
  Burst burst{network_};
  ngtcp2_path_storage path;
  ngtcp2_path_storage_zero(&path);
  ngtcp2_ssize size = 0;
  std::size_t flying = in_flight();
  const std::size_t excused = patience_.excused(flying, now_);
  for (std::size_t count = 0; count < Burst::most; ++count) {
    // It rides in the last packet, because the system takes several at once only if the others have one size.
    if (const std::size_t left = held_since_ ? sender_.unwritten() : 0;
        left + count != 0 && left < room_beside_ack)
      release_ack(true);
    try {
      size = write_packet(path.path, burst.next(), flying - std::min(excused, flying));
    } catch (const std::bad_alloc&) {
      size = NGTCP2_ERR_NOMEM;  // it cannot go on, since ngtcp2's unfinished packet is in `burst`
    }
    if (size <= 0) break;
    burst.add(path_of(path.path), static_cast<std::size_t>(size));
    const std::size_t before = std::exchange(flying, in_flight());
    if (flying <= before) continue;
    controller_.note_sent(flying - before, now_);
    patience_.note_sent(flying - before);
  }
  burst.send();
  if (size < 0) fail(static_cast<int>(size));
  return size <= 0;
}

// Datagrams first, and then streams in what room is left. ngtcp2 asks for more until the packet is full.
ngtcp2_ssize Peer::write_packet(ngtcp2_path& path, std::uint8_t* packet, std::size_t flying) {
  const auto vector_of = [](ByteView bytes) {
    return ngtcp2_vec{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  };
  ngtcp2_ssize size = NGTCP2_ERR_WRITE_MORE;
  while (size == NGTCP2_ERR_WRITE_MORE) {
    const auto datagram = sender_.next_datagram();
    if (!datagram || !controller_.lets_datagram_go(flying, now_)) break;
    const std::array parts{vector_of(datagram->header), vector_of(datagram->body)};
    int accepted = 0;
    size = tickferry_ngtcp2_write_ahead(conn_, &path, packet, packet_size, &accepted, datagram->id,
                                        parts.data(), parts.size(), stamp());
    if (accepted != 0) sender_.note_datagram_sent(now_ + 1s + (3 * rtt_));
  }
  while (size == NGTCP2_ERR_WRITE_MORE && established_) {
    Sender::Lane* const lane = sender_.next_stream();
    // An offer of patience goes whatever the window is, since it may be what opens that.
    offer_unsent_ = offer_unsent_ && lane != nullptr && lane->number == control_lane;
    if ((lane == nullptr && tickferry_ngtcp2_has_resends(conn_) == 0) ||
        !(offer_unsent_ || controller_.lets_stream_go(flying, now_)))
      break;
    if (lane == nullptr) return ngtcp2_conn_write_pkt(conn_, &path, nullptr, packet, packet_size, stamp());
    const ngtcp2_vec part = vector_of(lane->stream.next());
    ngtcp2_ssize taken = -1;
    size = ngtcp2_conn_writev_stream(conn_, &path, nullptr, packet, packet_size, &taken,
                                     NGTCP2_WRITE_STREAM_FLAG_MORE, lane->stream_id, &part, 1, stamp());
    if (taken > 0) sender_.note_stream_sent(*lane, static_cast<std::size_t>(taken));
    lane->blocked = size == NGTCP2_ERR_STREAM_DATA_BLOCKED;
    if (lane->blocked) size = NGTCP2_ERR_WRITE_MORE;
  }
  if (size != NGTCP2_ERR_WRITE_MORE) return size;
  return tickferry_ngtcp2_write_ahead(conn_, &path, packet, packet_size, nullptr, 0, nullptr, 0, stamp());
}

void Peer::close(CloseReason reason, const Farewell& farewell, TimePoint now) {
  advance(now);
  if (end_) return;
  ngtcp2_ccerr told;
  ngtcp2_ccerr_set_application_error(&told, farewell.code, bytes_of(farewell.text).data(),
                                     std::min(farewell.text.size(), longest_reason));
  finish(std::move(reason), &told);
}

void Peer::fail(int error) {
  if (fault_) return close(*fault_, {0, std::string{to_string(fault_->cause)}}, now_);
  if (error == NGTCP2_ERR_DRAINING) return finish(reason_in(*ngtcp2_conn_get_ccerr(conn_)), nullptr);
  if (error == NGTCP2_ERR_IDLE_CLOSE) {
    return finish(
        {Cause::transport_error, fmt::format("timed out: nothing came from the peer for {} ms",
                                             heard_ == TimePoint{} ? timeout_ / 1ms : (now_ - heard_) / 1ms)},
        nullptr);
  }
  CloseReason reason{Cause::transport_error, std::string{"QUIC has failed with "} + ngtcp2_strerror(error)};
  needs_retry_ = error == NGTCP2_ERR_RETRY;
  if (needs_retry_ || error == NGTCP2_ERR_DROP_CONN || error == NGTCP2_ERR_RECV_VERSION_NEGOTIATION)
    return finish(std::move(reason), nullptr);
  ngtcp2_ccerr told;
  ngtcp2_ccerr_set_liberr(&told, error, nullptr, 0);
  if (error == NGTCP2_ERR_CRYPTO) {
    ngtcp2_ccerr_set_tls_alert(&told, ngtcp2_conn_get_tls_alert(conn_), nullptr, 0);
    if (tls_) reason = why_handshake_failed(*tls_);
  }
  finish(std::move(reason), &told);
}

void Peer::finish(CloseReason reason, const ngtcp2_ccerr* told) {
  end_ = std::move(reason);
  if (established_) tickferry_ngtcp2_make_room_for_close(conn_);
  std::array<std::uint8_t, packet_size> packet{};
  ngtcp2_path_storage path;
  ngtcp2_path_storage_zero(&path);
  const ngtcp2_ssize size =
      told == nullptr ? 0
                      : ngtcp2_conn_write_connection_close(conn_, &path.path, nullptr, packet.data(),
                                                           packet.size(), told, stamp());
  const Duration interval = std::clamp<Duration>(Duration{ngtcp2_conn_get_pto(conn_)}, 100ms, 1s);
  ngtcp2_conn_del(std::exchange(conn_, nullptr));
  tls_.reset();
  sender_.give_up();
  if (size <= 0) return;
  const ByteView said{packet.data(), static_cast<std::size_t>(size)};
  network_.transmit(path_of(path.path), said, packet_size);
  // An address that has not finished a handshake may be forged.
  if (!established_) return;
  const TimePoint kept_until = is_server_ ? now_ + (3 * keep_alive_) : now_;
  last_word_ = std::make_unique<LastWord>(
      LastWord{path_of(path.path), {said.begin(), said.end()}, now_, now_, interval, 4, kept_until});
}

TimePoint Peer::repeat_last_word() {
  if (!last_word_) return never;
  LastWord& word = *last_word_;
  if (word.repeats_left != 0 && now_ >= word.said + word.interval) {
    network_.transmit(word.path, word.packet, packet_size);
    word.said = now_;
    word.interval *= 2;
    --word.repeats_left;
  }
  if (word.repeats_left != 0) return word.said + word.interval;
  if (now_ < word.kept_until) return word.kept_until;
  last_word_.reset();
  return never;
}

}  // namespace tickferry::detail::quic
