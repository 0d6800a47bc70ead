/* All that tickferry uses of ngtcp2 beyond its public interface, which has no place for a congestion
 * controller of one's own. */
#pragma once
#include <ngtcp2/ngtcp2.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Takes ngtcp2's controller out. The next three are called in its place, with the connection's user data. */
void tickferry_ngtcp2_take_control(ngtcp2_conn* conn);
void tickferry_ngtcp2_on_packet(void* user, int arrived, size_t size, ngtcp2_tstamp sent, ngtcp2_tstamp now);
void tickferry_ngtcp2_on_round_trip(void* user, ngtcp2_duration sample, ngtcp2_duration ack_delay);
void tickferry_ngtcp2_on_new_path(void* user);

/* Lets a close be written to a new address whose check has used up what may be sent there. */
void tickferry_ngtcp2_make_room_for_close(ngtcp2_conn* conn);
/* After the handshake. If a peer moves twice in a moment, ngtcp2 retires one of its ids and goes on counting
 * it, and would then close the peer for replacing that. */
void tickferry_ngtcp2_allow_spare_ids(ngtcp2_conn* conn);
/* It changes when ngtcp2 accepts a Retry, or a packet that is newer than all before it. */
uint64_t tickferry_ngtcp2_progress(const ngtcp2_conn* conn);

/* Whether lost stream data, or a stream's credit, waits to be sent. */
int tickferry_ngtcp2_has_resends(const ngtcp2_conn* conn);
/* These write as ngtcp2_conn_writev_datagram() and ngtcp2_conn_write_pkt() do, but with none of that, which
 * ngtcp2 would put first. `data` is null for the second. */
ngtcp2_ssize tickferry_ngtcp2_write_ahead(ngtcp2_conn* conn, ngtcp2_path* path, uint8_t* packet, size_t room,
                                          int* accepted, uint64_t id, const ngtcp2_vec* data, size_t count,
                                          ngtcp2_tstamp now);

#ifdef __cplusplus
}
#endif
