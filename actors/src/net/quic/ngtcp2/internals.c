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
  tickferry_ngtcp2_on_round_trip(conn->user_data, rtt, ngtcp2_min_uint64(ack_delay, rtt));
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

int tickferry_ngtcp2_has_resends(const ngtcp2_conn* conn) { return conn->tx.strmq.length != 0; }

ngtcp2_ssize tickferry_ngtcp2_write_ahead(ngtcp2_conn* conn, ngtcp2_path* path, uint8_t* packet, size_t room,
                                          int* accepted, uint64_t id, const ngtcp2_vec* data, size_t count,
                                          ngtcp2_tstamp now) {
  /* Of these writes, only a probe adds to the queue of streams. */
  const size_t hidden = conn->pktns.rtb.probe_pkt_left == 0 ? conn->tx.strmq.length : 0;
  conn->tx.strmq.length -= hidden;
  const ngtcp2_ssize written =
      data == NULL ? ngtcp2_conn_write_pkt(conn, path, NULL, packet, room, now)
                   : ngtcp2_conn_writev_datagram(conn, path, NULL, packet, room, accepted,
                                                 NGTCP2_WRITE_DATAGRAM_FLAG_MORE, id, data, count, now);
  conn->tx.strmq.length += hidden;
  return written;
}
