#pragma once
// Corrections to what ENet 1.3 does with a peer. They reach into its structs. The I/O thread.
#include <enet/enet.h>

#include <cstddef>

namespace tickferry::detail::enet {

/// `visit` may take the command out of the list.
template <class Command, class Visitor>
void for_each_in(ENetList& list, Visitor visit) {
  for (ENetListIterator next = enet_list_begin(&list); next != enet_list_end(&list);) {
    auto& command = *reinterpret_cast<Command*>(next);
    next = enet_list_next(next);
    visit(command);
  }
}

/// ENet measures its timeout on the wall clock, where a step would drop every peer. The caller keeps its own.
void disable_timeout(ENetPeer& peer);
/// ENet takes a rising round trip for congestion, and then discards unreliable frames for seconds. This stops
/// it at both ends. Once connected.
void disable_throttle(ENetPeer& peer);
/// Before ENet answers a call in that slot. It would repeat its answer to an address that may be forged.
void answer_only_once(ENetPeer& slot);
/// For a datagram from a peer that may still be half-open, which shows that the answer or its receipt was
/// lost.
void answer_again(ENetPeer& peer);
/// As enet_peer_send(), which would split a packet that fits one datagram by less than a fragment's header.
bool queue_packet(ENetPeer& peer, enet_uint8 channel, ENetPacket& packet);
/// As enet_host_flush() and enet_peer_disconnect_now(), which would visit every peer, and stop at the first
/// to which the system refuses to send.
void flush_alone(ENetPeer& peer);
void disconnect_alone(ENetPeer& peer, enet_uint32 parting);
/// Before each of the peer's datagrams. A sequenced frame waits for the reliable one before it. If ENet can
/// then deliver the reliable one after it too, it would discard that frame. This has it delivered between
/// them.
void keep_sequenced_frames(ENetPeer& peer);
/// After the peer has sent something. Returns the memory of its frames that are incomplete or out of order.
std::size_t recount_waiting(ENetPeer& peer);

}  // namespace tickferry::detail::enet
