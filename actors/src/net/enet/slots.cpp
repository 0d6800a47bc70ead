#include "net/enet/slots.hpp"

#include <algorithm>
#include <utility>

#include "net/enet/parting.hpp"
#include "net/enet/peer_upkeep.hpp"

namespace tickferry::detail::enet {
namespace {

constexpr std::chrono::seconds slot_rest{10};             // longer than a goodbye is repeated
constexpr std::chrono::milliseconds time_to_answer{500};  // for which a half-open peer may well be real

bool is_free(const ENetPeer& slot) { return slot.state == ENET_PEER_STATE_DISCONNECTED; }

}  // namespace

Slots::Slots(ENetHost& host) noexcept : host_{host}, capacity_{std::exchange(host.peerCount, 0)} {}

ENetPeer* Slots::next() {
  ENetPeer* slot = std::find_if(host_.peers, host_.peers + host_.peerCount, is_free);
  if (slot == host_.peers + capacity_) {
    if (resting_.empty()) return nullptr;
    slot = resting_.front().slot;
    end_oldest_rest();
  } else if (slot == host_.peers + host_.peerCount) {
    ++host_.peerCount;
  }
  remove_half_open(*slot);
  return slot;
}

void Slots::release(ENetPeer& peer, enet_uint32 parting, TimePoint now) {
  disconnect_alone(peer, parting);
  resting_.push_back({&peer, now});
  peer.state = ENET_PEER_STATE_ZOMBIE;  // which ENet neither serves nor hands out
}

void Slots::end_oldest_rest() {
  resting_.front().slot->state = ENET_PEER_STATE_DISCONNECTED;
  resting_.pop_front();
}

bool Slots::tidy(TimePoint now, std::chrono::milliseconds timeout) {
  while (!half_open_.empty() && now - half_open_.oldest().since >= timeout)
    enet_peer_reset(half_open_.take_oldest().slot);
  while (!resting_.empty() && now - resting_.front().since >= slot_rest) end_oldest_rest();
  while (host_.peerCount != 0 && is_free(host_.peers[host_.peerCount - 1])) --host_.peerCount;
  return host_.peerCount == resting_.size();
}

ENetPeer* Slots::find_call(const ENetAddress& caller, enet_uint32 connect_id) const {
  ENetPeer* const end = host_.peers + host_.peerCount;
  ENetPeer* const found = std::find_if(host_.peers, end, [&](const ENetPeer& peer) {
    return peer.connectID == connect_id && peer.address.host == caller.host &&
           peer.address.port == caller.port && !is_free(peer) &&
           peer.state != ENET_PEER_STATE_CONNECTING;  // a host may call itself
  });
  return found == end ? nullptr : found;
}

bool Slots::displace_half_open(std::size_t held, TimePoint now) {
  const bool late = !half_open_.empty() && now - half_open_.oldest().since >= time_to_answer;
  if (!late && !half_open_.can_give_way(held)) return false;
  release(*(late ? half_open_.take_oldest() : half_open_.give_way()).slot, parting_full, now);
  return true;
}

}  // namespace tickferry::detail::enet
