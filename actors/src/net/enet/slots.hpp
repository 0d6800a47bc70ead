#pragma once
#include <enet/enet.h>

#include <chrono>
#include <cstddef>
#include <deque>

#include "net/crowd.hpp"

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

  explicit Slots(ENetHost& host) noexcept;

  /// The slot that ENet will use next, or null if all are taken.
  ENetPeer* next();
  /// Frees its packets, and tells the peer once, unless that is gone already.
  void release(ENetPeer& peer, enet_uint32 parting, TimePoint now);
  /// Ends rests, and peers that have been half-open for `timeout`. True if no slot is in use.
  bool tidy(TimePoint now, std::chrono::milliseconds timeout);

  /// The slot that this call has already, or null.
  [[nodiscard]] ENetPeer* find_call(const ENetAddress& caller, enet_uint32 connect_id) const;
  void add_half_open(ENetPeer& slot, enet_uint32 machine, TimePoint now) {
    half_open_.add({&slot, now}, machine);
  }
  void remove_half_open(ENetPeer& slot) { half_open_.remove({&slot, {}}); }
  [[nodiscard]] std::size_t half_open() const noexcept { return half_open_.size(); }
  [[nodiscard]] std::size_t half_open(enet_uint32 machine) const { return half_open_.count(machine); }
  /// Releases a half-open peer for a machine that holds so many unearned places. False if none has to go.
  bool displace_half_open(std::size_t held, TimePoint now);

 private:
  struct Held {
    ENetPeer* slot;
    TimePoint since;

    bool operator==(const Held& other) const noexcept { return slot == other.slot; }
  };

  void end_oldest_rest();

  ENetHost& host_;
  const std::size_t capacity_;
  std::deque<Held> resting_;
  Crowd<Held> half_open_;  // ENet may have reset one of these without a word
};

}  // namespace tickferry::detail::enet
