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
/* Nonzero if the acknowledgement was allowed to wait, so that its delay is no part of the round trip. */
int tickferry_ngtcp2_on_round_trip(void* user, ngtcp2_duration sample, ngtcp2_duration ack_delay);
void tickferry_ngtcp2_on_new_path(void* user);

/* Lets a close be written to a new address whose check has used up what may be sent there. */
void tickferry_ngtcp2_make_room_for_close(ngtcp2_conn* conn);
/* After the handshake. If a peer moves twice in a moment, ngtcp2 retires one of its ids and goes on counting
 * it, and would then close the peer for replacing that. */
void tickferry_ngtcp2_allow_spare_ids(ngtcp2_conn* conn);
/* It changes when ngtcp2 accepts a Retry, or a packet that is newer than all before it. */
uint64_t tickferry_ngtcp2_progress(const ngtcp2_conn* conn);

/* The acknowledgement that this end owes, after the handshake. */
typedef struct {
  ngtcp2_tstamp since; /* UINT64_MAX if there is none */
  size_t packets;
  int is_urgent; /* a packet is missing, or has come out of order */
} tickferry_ngtcp2_owed;
tickferry_ngtcp2_owed tickferry_ngtcp2_owed_ack(const ngtcp2_conn* conn);
/* With UINT64_MAX, ngtcp2 neither writes it nor has a timer for it, until its time is put back. */
void tickferry_ngtcp2_owe_ack_since(ngtcp2_conn* conn, ngtcp2_tstamp since);
/* The next packet has it. */
void tickferry_ngtcp2_hasten_ack(ngtcp2_conn* conn);
/* Replaces the peer's max_ack_delay, which a probe's timeout waits for. */
void tickferry_ngtcp2_expect_ack_delay(ngtcp2_conn* conn, ngtcp2_duration delay);

/* Whether it has something to resend, a probe to send or a path to check. */
int tickferry_ngtcp2_is_in_a_hurry(const ngtcp2_conn* conn);

/* Names what the usual packet touches, after the handshake. `use` has 1 for reading one, and 2 for writing.
 */
void tickferry_ngtcp2_list_memory(const ngtcp2_conn* conn,
                                  void (*add)(void* user, int use, const void* memory, size_t size),
                                  void* user);
/* For that, from packet_cipher.cpp. */
const void* tickferry_ngtcp2_state_of_cipher(const void* handle);

/* Whether lost stream data, or a stream's credit, waits to be sent. */
int tickferry_ngtcp2_has_resends(const ngtcp2_conn* conn);
/* These write as ngtcp2_conn_writev_datagram() and ngtcp2_conn_write_pkt() do, but with none of that, which
 * ngtcp2 would put first. `data` is null for the second. With an `id` of 0, no loss is reported. */
ngtcp2_ssize tickferry_ngtcp2_write_ahead(ngtcp2_conn* conn, ngtcp2_path* path, uint8_t* packet, size_t room,
                                          int* accepted, uint64_t id, const ngtcp2_vec* data, size_t count,
                                          ngtcp2_tstamp now);

#ifdef __cplusplus
}
#endif
