#pragma once
#include <enet/enet.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <utility>

#include "net/crowd.hpp"
#include "net/enet/parting.hpp"
#include "net/enet/peer_upkeep.hpp"

namespace tickferry::detail::enet {

/// A host's slots for peers. ENet visits each slot that it knows of in every turn, so it is shown them only
/// up to the highest in use. The I/O thread.
///
/// ENet tells the connections of one slot apart by two bits. A late datagram of an ended connection, such as
/// a repeated goodbye, could end the next one to that address, so a slot rests unless no other is free.
///
/// A peer is half-open from its call until it shows that it got the answer. Its address may be forged.
class Slots {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  explicit Slots(ENetHost& host) noexcept : host_{host}, capacity_{std::exchange(host.peerCount, 0)} {}

  /// The slot that ENet will use next, or null if all are taken.
  ENetPeer* next() {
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
  /// Frees its packets, and tells the peer once, unless that is gone already.
  void release(ENetPeer& peer, enet_uint32 parting, TimePoint now) {
    disconnect_alone(peer, parting);
    resting_.push_back({&peer, now});
    peer.state = ENET_PEER_STATE_ZOMBIE;  // which ENet neither serves nor hands out
  }
  /// Ends rests, and peers that have been half-open for `timeout`. True if no slot is in use.
  bool tidy(TimePoint now, std::chrono::milliseconds timeout) {
    while (!half_open_.empty() && now - half_open_.oldest().since >= timeout)
      enet_peer_reset(half_open_.take_oldest().slot);
    while (!resting_.empty() && now - resting_.front().since >= slot_rest) end_oldest_rest();
    while (host_.peerCount != 0 && is_free(host_.peers[host_.peerCount - 1])) --host_.peerCount;
    return host_.peerCount == resting_.size();
  }

  /// The slot that this call has already, or null.
  [[nodiscard]] ENetPeer* find_call(const ENetAddress& caller, enet_uint32 connect_id) const {
    ENetPeer* const end = host_.peers + host_.peerCount;
    ENetPeer* const found = std::find_if(host_.peers, end, [&](const ENetPeer& peer) {
      return peer.connectID == connect_id && peer.address.host == caller.host &&
             peer.address.port == caller.port && !is_free(peer) &&
             peer.state != ENET_PEER_STATE_CONNECTING;  // a host may call itself
    });
    return found == end ? nullptr : found;
  }
  void add_half_open(ENetPeer& slot, enet_uint32 machine, TimePoint now) {
    half_open_.add({&slot, now}, machine);
  }
  void remove_half_open(ENetPeer& slot) { half_open_.remove({&slot, {}}); }
  [[nodiscard]] std::size_t half_open() const noexcept { return half_open_.size(); }
  [[nodiscard]] std::size_t half_open(enet_uint32 machine) const { return half_open_.count(machine); }
  /// Releases a half-open peer for a machine that holds so many unearned places. False if none has to go.
  bool displace_half_open(std::size_t held, TimePoint now, enet_uint32 parting = parting_full) {
    const bool late = !half_open_.empty() && now - half_open_.oldest().since >= time_to_answer;
    if (!late && !half_open_.can_give_way(held)) return false;
    release(*(late ? half_open_.take_oldest() : half_open_.give_way()).slot, parting, now);
    return true;
  }

 private:
  static constexpr std::chrono::seconds slot_rest{10};  // longer than a goodbye is repeated
  static constexpr std::chrono::milliseconds time_to_answer{
      500};  // for which a half-open peer may well be real

  struct Held {
    ENetPeer* slot;
    TimePoint since;

    bool operator==(const Held& other) const noexcept { return slot == other.slot; }
  };

  static bool is_free(const ENetPeer& slot) { return slot.state == ENET_PEER_STATE_DISCONNECTED; }
  void end_oldest_rest() {
    resting_.front().slot->state = ENET_PEER_STATE_DISCONNECTED;
    resting_.pop_front();
  }

  ENetHost& host_;
  const std::size_t capacity_;
  std::deque<Held> resting_;
  Crowd<Held> half_open_;  // ENet may have reset one of these without a word
};

}  // namespace tickferry::detail::enet
