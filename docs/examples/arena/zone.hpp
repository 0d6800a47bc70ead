#pragma once
#include <algorithm>

#include "snapshots.hpp"

namespace arena {

/// It is attached to its connection, so it moves between zones with that, and ends with it.
struct Player {
  std::uint32_t position = 0;
  std::size_t map_sent = 0;
  SnapshotSender snapshots{};
};

/// One part of the world. Once it ticks, only its own game thread touches it, so it needs no lock.
class Zone {
 public:
  /// `beyond` is where its portal leads, or null.
  Zone(tickferry::Endpoint& endpoint, Zone* beyond) : endpoint_{endpoint}, beyond_{beyond} {
    endpoint.on_open([this](const tickferry::Connection& connection) {
      connection.emplace<Player>();
      connection.set_name(connection.claims().subject);  // the listener has checked the token that says so
      connection.set_priority(as_download.channel, -1);  // news goes before the map
      enter(connection);
    });
    endpoint.on_packet([this](const auto& from, tickferry::Packet packet) { receive(from, packet); });
    endpoint.on_writable(send_map);
    endpoint.on_receipt([](const tickferry::Connection& to, std::uint64_t number, bool arrived) {
      to.get<Player>()->snapshots.take_receipt(number, arrived);
    });
  }

  void tick() {
    endpoint_.drain(8ms);
    const auto members = everyone_.members();
    const auto world = std::make_shared<World>();
    for (const auto& each : members)
      (*world)[static_cast<std::uint32_t>(each.id())] = each.get<Player>()->position;
    for (const auto& each : members) each.get<Player>()->snapshots.send(each, world);
    endpoint_.flush();
  }

 private:
  static constexpr std::uint32_t portal = 10;
  static constexpr std::size_t piece_size = 16 * tickferry::Limits::KiB;

  void enter(const tickferry::Connection& connection) {
    everyone_.add(connection);
    everyone_.send(tickferry::bytes_of(arrival(connection.claims().subject, endpoint_.name())));
    send_map(connection);
  }

  void receive(const tickferry::Connection& from, tickferry::Packet packet) {
    if (packet.type() == goodbye) return from.close({.detail = farewell, .code = match_over});
    if (packet.type() != step || ++from.get<Player>()->position != portal || beyond_ == nullptr) return;
    // The callback runs on the other zone's thread, before any further packet or receipt.
    from.move_to(beyond_->endpoint_, [zone = beyond_](const auto& connection) { zone->enter(connection); });
  }

  /// Stops at `congested`, and on_writable calls it again, in whichever zone the player is by then.
  static void send_map(const tickferry::Connection& connection) {
    for (std::size_t& sent = connection.get<Player>()->map_sent; sent < map.size();) {
      const std::size_t size = std::min(piece_size, map.size() - sent);
      tickferry::Bytes piece(1 + size, map_piece);
      std::copy_n(&map[sent], size, &piece[1]);
      switch (connection.send(piece, as_download)) {
        case tickferry::SendResult::queued: sent += size; break;
        case tickferry::SendResult::congested: sent += size; return;
        case tickferry::SendResult::closed: return;
        default: return connection.close({.detail = "a piece of the map was refused"});
      }
    }
  }

  tickferry::Endpoint& endpoint_;
  Zone* beyond_;
  tickferry::Group everyone_ = endpoint_.make_group();  // one that moves or closes leaves it by itself
};

}  // namespace arena
