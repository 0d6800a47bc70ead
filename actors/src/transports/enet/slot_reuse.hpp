#pragma once
// ENet tells the connections of one slot apart by two bits, and not at all while it dials. So a late datagram
// of an ended connection, such as a repeated goodbye, could end the next one to that address. The I/O thread.
#include <enet/enet.h>

#include <cstddef>
#include <deque>

namespace tickferry::detail::enet {

/// Makes a peer that is dialling deaf to all but the answer to its own call.
void ignore_strays_while_dialling(ENetHost& host);

/// Keeps ENet from using a slot again at once, as it would.
class RestingSlots {
 public:
  /// Once ENet has reset it.
  void add(ENetPeer& peer);
  /// Hands back the oldest, until at most half of the `unused` slots rest.
  void make_room(std::size_t unused);

 private:
  std::deque<ENetPeer*> slots_;
};

}  // namespace tickferry::detail::enet
