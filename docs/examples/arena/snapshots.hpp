#pragma once
// Delta snapshots. Each holds only what differs from its base, which is the newest snapshot that is known to
// have arrived. So any may be lost, and none is sent again.
//
// After its kind, a snapshot has its number, its base's number, the whole world's checksum, and then an id
// and a position for each change. Snapshot 0 is the empty world, which both ends begin with.
#include <map>
#include <memory>
#include <stdexcept>

#include "protocol.hpp"

namespace arena {

/// Each player's packed position, by id.
using World = std::map<std::uint32_t, std::uint32_t>;
inline constexpr std::uint32_t gone = UINT32_MAX;  // in place of a position

inline std::uint32_t checksum(const World& world) {
  std::uint32_t sum = 1;
  for (const auto& [id, position] : world) sum = (((sum * 65'599) + id) * 65'599) + position;
  return sum;
}

/// The server has one for each player.
class SnapshotSender {
 public:
  void send(const tickferry::Connection& to, const std::shared_ptr<const World>& world) {
    tickferry::Bytes packet{snapshot};
    for (const std::uint32_t field : {++last_number_, base_number_, checksum(*world)}) put(packet, field);
    for (const auto& [id, position] : *world) {
      if (!base_->contains(id) || base_->at(id) != position) put(packet, id), put(packet, position);
    }
    for (const auto& [id, position] : *base_) {
      if (!world->contains(id)) put(packet, id), put(packet, gone);
    }
    if (!deltas) {
      to.send(packet, as_snapshot);
    } else if (is_queued(to.send_tracked(last_number_, packet, as_snapshot))) {
      in_flight_[last_number_] = world;
    }
  }

  /// Each queued snapshot gets exactly one receipt, so nothing stays in flight for good.
  void take_receipt(std::uint64_t number, bool arrived) {
    if (arrived && number > base_number_) {
      base_number_ = static_cast<std::uint32_t>(number);
      base_ = in_flight_.at(number);
    }
    in_flight_.erase(number);
  }

  /// They need receipts, which only QUIC has. For a browser the base stays 0, so each snapshot is whole.
  bool deltas = false;

 private:
  std::uint32_t last_number_ = 0;
  std::uint32_t base_number_ = 0;
  std::shared_ptr<const World> base_ = std::make_shared<World>();
  std::map<std::uint64_t, std::shared_ptr<const World>> in_flight_;
};

/// A client has one.
class SnapshotReceiver {
 public:
  /// Takes what follows the kind. Throws unless it has rebuilt the server's world.
  void receive(tickferry::ByteView rest) {
    const std::uint32_t number = take(rest);
    const std::uint32_t base = take(rest);
    const std::uint32_t expected = take(rest);
    if (!worlds_.contains(base)) throw std::runtime_error{"a snapshot's base never arrived"};
    World world = worlds_.at(base);
    while (!rest.empty()) {
      const std::uint32_t id = take(rest);
      world[id] = take(rest);
      if (world[id] == gone) world.erase(id);
    }
    if (checksum(world) != expected) throw std::runtime_error{"the world differs from the server's"};

    deltas += base != 0 ? 1 : 0;
    missed += number - worlds_.rbegin()->first - 1;
    worlds_.erase(worlds_.begin(), worlds_.find(base));  // they come in order, and the base never goes back
    worlds_[number] = std::move(world);
  }

  /// The newest, which a game would draw.
  [[nodiscard]] const World& world() const { return worlds_.rbegin()->second; }

  std::size_t deltas = 0;  ///< Snapshots that built on an earlier one.
  std::size_t missed = 0;

 private:
  std::map<std::uint32_t, World> worlds_{{0, {}}};
};

}  // namespace arena
