#include "net/quic/callbacks.hpp"

#include <cstring>

#include "net/quic/ngtcp2/internals.h"
#include "net/quic/ngtcp2/tls_session.hpp"

namespace tickferry::detail::quic {
namespace {

Route route_of(const ngtcp2_cid& id) noexcept {
  Route route = 0;
  std::memcpy(&route, id.data, sizeof route);
  return route;
}

TimePoint time_of(ngtcp2_tstamp stamp) noexcept { return TimePoint{Duration{stamp}}; }

}  // namespace

template <class Step>
int Callbacks::guarded(void* user, Step step) noexcept {
  Peer& peer = *static_cast<Peer*>(user);
  try {
    step(peer);
    return 0;
  } catch (const Fault& fault) {
    peer.fault_ = {fault.cause(), fault.what()};
  } catch (...) {
    peer.fault_ = {Cause::transport_error, "out of memory"};
  }
  return NGTCP2_ERR_CALLBACK_FAILURE;
}

// A client has no use for the tickets that may follow a handshake, and nothing else may.
int Callbacks::take_handshake(ngtcp2_conn* conn, ngtcp2_encryption_level level, std::uint64_t offset,
                              const std::uint8_t* bytes, std::size_t size, void* user) noexcept {
  const Peer& peer = *static_cast<Peer*>(user);
  const bool is_late = level == NGTCP2_ENCRYPTION_LEVEL_1RTT;
  if (is_late && !peer.is_server_) return 0;
  if (is_late || !peer.tls_ || SSL_is_init_finished(peer.tls_->ssl()) != 0) {
    ngtcp2_conn_set_tls_alert(conn, SSL_AD_UNEXPECTED_MESSAGE);
    return NGTCP2_ERR_CRYPTO;
  }
  const int result = ngtcp2_crypto_recv_crypto_data_cb(conn, level, offset, bytes, size, user);
  return result == 0 && !peer.tls_->is_sound() ? NGTCP2_ERR_CRYPTO : result;
}

int Callbacks::take_stream(ngtcp2_conn* /*conn*/, std::uint32_t flags, std::int64_t id,
                           std::uint64_t /*offset*/, const std::uint8_t* bytes, std::size_t size, void* user,
                           void* /*lane*/) noexcept {
  return guarded(user, [&](Peer& peer) {
    const auto stream = static_cast<std::size_t>(id / 4);
    peer.last_data_ = peer.now_;
    peer.receiver_.take_stream(stream, {bytes, size});
    if ((flags & NGTCP2_STREAM_DATA_FLAG_FIN) != 0) peer.receiver_.end_stream(stream);
    if (stream >= peer.uncredited_.size()) peer.uncredited_.resize(stream + 1);
    peer.uncredited_[stream] += size;
  });
}

ngtcp2_callbacks Callbacks::table() noexcept {
  ngtcp2_callbacks on{};
  on.client_initial = ngtcp2_crypto_client_initial_cb;
  on.recv_client_initial = ngtcp2_crypto_recv_client_initial_cb;
  on.recv_retry = ngtcp2_crypto_recv_retry_cb;
  on.encrypt = ngtcp2_crypto_encrypt_cb;
  on.decrypt = ngtcp2_crypto_decrypt_cb;
  on.hp_mask = ngtcp2_crypto_hp_mask_cb;
  on.update_key = ngtcp2_crypto_update_key_cb;
  on.delete_crypto_aead_ctx = ngtcp2_crypto_delete_crypto_aead_ctx_cb;
  on.delete_crypto_cipher_ctx = ngtcp2_crypto_delete_crypto_cipher_ctx_cb;
  on.get_path_challenge_data = ngtcp2_crypto_get_path_challenge_data_cb;
  on.version_negotiation = ngtcp2_crypto_version_negotiation_cb;
  on.rand = [](std::uint8_t* bytes, std::size_t size, const ngtcp2_rand_ctx*) { fill_randomly(bytes, size); };
  on.recv_crypto_data = take_handshake;
  on.recv_stream_data = take_stream;

  on.handshake_completed = [](ngtcp2_conn*, void* user) {
    return guarded(user, [](Peer& peer) { peer.begin_traffic(); });
  };
  on.handshake_confirmed = [](ngtcp2_conn*, void* user) {
    return guarded(user, [](Peer& peer) { peer.confirmed_ = true; });
  };
  on.get_new_connection_id = [](ngtcp2_conn*, ngtcp2_cid* id, std::uint8_t* reset_token, std::size_t,
                                void* user) {
    *id = random_id();
    fill_randomly(reset_token, NGTCP2_STATELESS_RESET_TOKENLEN);
    return guarded(user, [&](Peer& peer) { peer.network_.add_route(route_of(*id)); });
  };
  on.remove_connection_id = [](ngtcp2_conn*, const ngtcp2_cid* id, void* user) {
    return guarded(user, [&](Peer& peer) { peer.network_.remove_route(route_of(*id)); });
  };
  on.acked_stream_data_offset = [](ngtcp2_conn*, std::int64_t, std::uint64_t, std::uint64_t size, void* user,
                                   void* lane) {
    return guarded(
        user, [&](Peer& peer) { peer.sender_.note_acknowledged(*static_cast<Sender::Lane*>(lane), size); });
  };
  on.stream_reset = [](ngtcp2_conn*, std::int64_t, std::uint64_t, std::uint64_t, void* user, void*) {
    return guarded(user, [](Peer&) { throw Fault{Cause::transport_error, "the peer has reset a stream"}; });
  };
  // Only this end's streams have a lane, and it ends none of them.
  on.stream_close = [](ngtcp2_conn*, std::uint32_t, std::int64_t, std::uint64_t, void* user, void* lane) {
    return guarded(user, [&](Peer&) {
      if (lane != nullptr) throw Fault{Cause::transport_error, "the peer has stopped a stream"};
    });
  };
  on.recv_datagram = [](ngtcp2_conn*, std::uint32_t, const std::uint8_t* bytes, std::size_t size,
                        void* user) {
    return guarded(user, [&](Peer& peer) {
      peer.last_data_ = peer.now_;
      peer.receiver_.take_datagram({bytes, size});
    });
  };
  on.lost_datagram = [](ngtcp2_conn*, std::uint64_t id, void* user) {
    return guarded(user, [&](Peer& peer) { peer.sender_.note_lost(id); });
  };
  return on;
}

// The controller is to see the path as it would with no patience.
bool Callbacks::take_round_trip(void* user, Duration sample, Duration ack_delay) noexcept {
  Peer& peer = *static_cast<Peer*>(user);
  const bool was_allowed = peer.patience_.expects_delay(peer.now_);
  was_allowed ? peer.controller_.note_round_trip(sample - ack_delay, {})
              : peer.controller_.note_round_trip(sample, ack_delay);
  return was_allowed;
}

void Callbacks::start_afresh(void* user) noexcept {
  controller_of(user) = RateController{static_cast<Peer*>(user)->now_};
}

extern "C" {

void tickferry_ngtcp2_on_packet(void* user, int arrived, std::size_t size, ngtcp2_tstamp sent,
                                ngtcp2_tstamp now) {
  RateController& controller = Callbacks::controller_of(user);
  arrived != 0 ? controller.note_acknowledged(size, time_of(sent), time_of(now))
               : controller.note_lost(time_of(sent));
}

int tickferry_ngtcp2_on_round_trip(void* user, ngtcp2_duration sample, ngtcp2_duration ack_delay) {
  return Callbacks::take_round_trip(user, Duration{sample}, Duration{ack_delay}) ? 1 : 0;
}

void tickferry_ngtcp2_on_new_path(void* user) { Callbacks::start_afresh(user); }

}  // extern "C"

}  // namespace tickferry::detail::quic
