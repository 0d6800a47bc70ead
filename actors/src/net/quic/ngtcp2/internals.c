#include "internals.h"

#include <ngtcp2_conn.h>

static const uint64_t no_window = UINT64_MAX / 8;

static void* user_of(ngtcp2_conn_stat* stat) { return ngtcp2_struct_of(stat, ngtcp2_conn, cstat)->user_data; }

static void acked(ngtcp2_cc* cc, ngtcp2_conn_stat* stat, const ngtcp2_cc_pkt* packet, ngtcp2_tstamp now) {
  (void)cc;
  tickferry_ngtcp2_on_packet(user_of(stat), 1, packet->pktlen, packet->sent_ts, now);
}

static void lost(ngtcp2_cc* cc, ngtcp2_conn_stat* stat, const ngtcp2_cc_pkt* packet, ngtcp2_tstamp now) {
  (void)cc;
  tickferry_ngtcp2_on_packet(user_of(stat), 0, packet->pktlen, packet->sent_ts, now);
}

/* ngtcp2_rtb.c is compiled to call this for each sample, since a controller is not told of the peer's delay.
 */
int tickferry_ngtcp2_update_rtt(ngtcp2_conn* conn, ngtcp2_duration rtt, ngtcp2_duration ack_delay,
                                ngtcp2_tstamp now) {
  const ngtcp2_duration waited = ngtcp2_min_uint64(ack_delay, rtt);
  if (tickferry_ngtcp2_on_round_trip(conn->user_data, rtt, waited))
    return ngtcp2_conn_update_rtt(conn, ngtcp2_max_uint64(rtt - waited, NGTCP2_MICROSECONDS), 0, now);
  return ngtcp2_conn_update_rtt(conn, rtt, ack_delay, now);
}

static void reset(ngtcp2_cc* cc, ngtcp2_conn_stat* stat, ngtcp2_tstamp now) {
  (void)cc;
  (void)now;
  stat->cwnd = no_window;
  tickferry_ngtcp2_on_new_path(user_of(stat));
}

void tickferry_ngtcp2_take_control(ngtcp2_conn* conn) {
  conn->cc = (ngtcp2_cc){.log = &conn->log, .on_pkt_acked = acked, .on_pkt_lost = lost, .reset = reset};
  conn->cstat.cwnd = no_window;
}

void tickferry_ngtcp2_make_room_for_close(ngtcp2_conn* conn) {
  conn->dcid.current.bytes_sent = 0;
  conn->dcid.current.bytes_recv = NGTCP2_MAX_UDP_PAYLOAD_SIZE;
}

void tickferry_ngtcp2_allow_spare_ids(ngtcp2_conn* conn) {
  conn->local.transport_params.active_connection_id_limit += 2;
}

static uint64_t next_number(const ngtcp2_pktns* space) {
  return space == NULL ? 0 : (uint64_t)(space->acktr.max_pkt_num + 1);
}

uint64_t tickferry_ngtcp2_progress(const ngtcp2_conn* conn) {
  return next_number(conn->in_pktns) + next_number(conn->hs_pktns) + next_number(&conn->pktns) +
         ((conn->flags & NGTCP2_CONN_FLAG_RECV_RETRY) != 0);
}

tickferry_ngtcp2_owed tickferry_ngtcp2_owed_ack(const ngtcp2_conn* conn) {
  const ngtcp2_acktr* owed = &conn->pktns.acktr;
  return (tickferry_ngtcp2_owed){owed->first_unacked_ts, owed->rx_npkt,
                                 (owed->flags & NGTCP2_ACKTR_FLAG_IMMEDIATE_ACK) != 0};
}

void tickferry_ngtcp2_owe_ack_since(ngtcp2_conn* conn, ngtcp2_tstamp since) {
  conn->pktns.acktr.first_unacked_ts = since;
}

void tickferry_ngtcp2_hasten_ack(ngtcp2_conn* conn) { ngtcp2_acktr_immediate_ack(&conn->pktns.acktr); }

void tickferry_ngtcp2_expect_ack_delay(ngtcp2_conn* conn, ngtcp2_duration delay) {
  conn->remote.transport_params->max_ack_delay = delay;
}

int tickferry_ngtcp2_is_in_a_hurry(const ngtcp2_conn* conn) {
  return conn->tx.strmq.length != 0 || conn->pktns.tx.frq != NULL || conn->pktns.rtb.probe_pkt_left != 0 ||
         conn->pv != NULL || conn->rx.path_challenge.rb.len != 0;
}

static size_t distance(const void* from, const void* to) {
  return (size_t)((const char*)to - (const char*)from);
}

void tickferry_ngtcp2_list_memory(const ngtcp2_conn* conn,
                                  void (*add)(void* user, int use, const void* memory, size_t size),
                                  void* user) {
  enum { reading = 1, writing = 2, both = 3 };
  enum { first_nodes = 112, cipher_calls = 56, gcm_state = 960, aes_state = 448 }; /* bytes, roughly */
  const ngtcp2_pktns* space = &conn->pktns;
  add(user, both, &conn->state, distance(&conn->state, &conn->rcid));
  add(user, both, &conn->hs_local_addr, distance(&conn->hs_local_addr, &space->crypto.strm));
  add(user, both, &space->crypto.ctx, distance(&space->crypto.ctx, &conn->dcid.dtr));
  add(user, both, &conn->dcid.dtr.bound.rb, sizeof(ngtcp2_ringbuf));
  add(user, both, &conn->dcid.dtr.retired.rb, sizeof(ngtcp2_ringbuf));
  add(user, both, &conn->scid.set.n, distance(&conn->scid.set.n, &conn->rx.path_challenge.rb + 1));
  add(user, both, &conn->rx.preferred_addr, distance(&conn->rx.preferred_addr, &conn->early.hp_ctx));
  add(user, both, &conn->local, distance(&conn->local, &conn->remote.bidi));
  add(user, both, &conn->remote.bidi.max_streams, sizeof(uint64_t));
  add(user, both, &conn->remote.uni.max_streams, distance(&conn->remote.uni.max_streams, &conn->pkt));
  add(user, writing, &conn->pkt, sizeof conn->pkt);
  add(user, both, &conn->keep_alive, distance(&conn->keep_alive, &conn->cc + 1));
  add(user, both, (const void*)&conn->mem, distance((const void*)&conn->mem, conn + 1));
  add(user, both, &conn->remote.transport_params->max_idle_timeout,
      distance(&conn->remote.transport_params->max_idle_timeout,
               &conn->remote.transport_params->stateless_reset_token));
  if (conn->scid.used.length != 0) {
    add(user, both, (const void*)conn->scid.used.q, sizeof(void*));
    add(user, both, conn->scid.used.q[0], sizeof(ngtcp2_scid));
  }
  add(user, both, space->rtb.ents.head, first_nodes);
  add(user, both, space->acktr.ents.head, first_nodes);
  if (space->acktr.ents.n != 0) {
    const ngtcp2_ksl_it newest = ngtcp2_acktr_get(&space->acktr);
    add(user, both, ngtcp2_ksl_it_get(&newest), sizeof(ngtcp2_acktr_entry));
  }
  add(user, reading, conn->scid.set.head, 2 * first_nodes);
  add(user, reading, space->rx.pngap.gap.head, first_nodes);
  add(user, reading, conn->crypto.decrypt_hp_buf.base, 32);
  add(user, reading, conn->crypto.decrypt_buf.base, 128);
  for (int use = reading; use <= writing; ++use) {
    const ngtcp2_crypto_km* key = use == reading ? space->crypto.rx.ckm : space->crypto.tx.ckm;
    add(user, use, key, sizeof *key + key->secret.len + key->iv.len);
    const void* mask = (use == reading ? space->crypto.rx.hp_ctx : space->crypto.tx.hp_ctx).native_handle;
    add(user, use, key->aead_ctx.native_handle, cipher_calls);
    add(user, use, mask, cipher_calls);
    add(user, use, tickferry_ngtcp2_state_of_cipher(key->aead_ctx.native_handle), gcm_state);
    add(user, use, tickferry_ngtcp2_state_of_cipher(mask), aes_state);
  }
}

int tickferry_ngtcp2_has_resends(const ngtcp2_conn* conn) { return conn->tx.strmq.length != 0; }

ngtcp2_ssize tickferry_ngtcp2_write_ahead(ngtcp2_conn* conn, ngtcp2_path* path, uint8_t* packet, size_t room,
                                          int* accepted, uint64_t id, const ngtcp2_vec* data, size_t count,
                                          ngtcp2_tstamp now) {
  /* Of these writes, only a probe adds to the queue of streams. */
  const size_t hidden = conn->pktns.rtb.probe_pkt_left == 0 ? conn->tx.strmq.length : 0;
  conn->tx.strmq.length -= hidden;
  /* With that callback, ngtcp2 keeps a record of each datagram. */
  const ngtcp2_lost_datagram on_loss = conn->callbacks.lost_datagram;
  if (data != NULL && id == 0) conn->callbacks.lost_datagram = NULL;
  const ngtcp2_ssize written =
      data == NULL ? ngtcp2_conn_write_pkt(conn, path, NULL, packet, room, now)
                   : ngtcp2_conn_writev_datagram(conn, path, NULL, packet, room, accepted,
                                                 NGTCP2_WRITE_DATAGRAM_FLAG_MORE, id, data, count, now);
  conn->callbacks.lost_datagram = on_loss;
  conn->tx.strmq.length += hidden;
  return written;
}
