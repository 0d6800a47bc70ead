#pragma once
#include <algorithm>
#include <cmath>

#include "snapshots.hpp"

namespace arena {

/// It is attached to its connection, so it moves between zones with that, and ends with it.
struct Player {
  Position position{};
  Position goal{};
  std::size_t map_sent = 0;
  SnapshotSender snapshots{};
};

/// One part of the world. Once it ticks, only its own game thread touches it, so it needs no lock.
class Zone {
 public:
  /// `beyond` is where its portal leads.
  Zone(tickferry::Endpoint& endpoint, Zone* beyond) : endpoint_{endpoint}, beyond_{beyond} {
    endpoint.on_open([this](const tickferry::Connection& connection) {
      connection.emplace<Player>();
      connection.set_name(connection.claims().subject);  // the listener has checked the token that says so
      connection.set_priority(as_download.channel, -1);  // news goes before the map
      enter(connection);
    });
    endpoint.on_packet(receive);
    endpoint.on_writable(send_map);
    endpoint.on_receipt([](const tickferry::Connection& to, std::uint64_t number, bool arrived) {
      to.get<Player>()->snapshots.take_receipt(number, arrived);
    });
  }

  void tick() {
    endpoint_.drain(8ms);
    for (const auto& each : everyone_.members()) walk(each);
    const auto members = everyone_.members();  // less those who took the portal
    const auto world = std::make_shared<World>();
    for (const auto& each : members) (*world)[id_of(each)] = each.get<Player>()->position.packed();
    for (const auto& each : members) each.get<Player>()->snapshots.send(each, world);
    endpoint_.flush();
  }

 private:
  static constexpr double speed = 4;  // for each tick
  static constexpr double portal_radius = 50;
  static constexpr std::size_t piece_size = 16 * tickferry::Limits::KiB;

  static std::uint32_t id_of(const tickferry::Connection& player) {
    return static_cast<std::uint32_t>(player.id());
  }

  void enter(const tickferry::Connection& connection) {
    const std::uint32_t id = id_of(connection);
    const std::string& name = connection.claims().subject;
    Player& player = *connection.get<Player>();
    player.position = player.goal = {600, 300 + static_cast<int>(id * 150 % 400)};

    connection.send(packet_of(welcome, id, endpoint_.name()));
    for (const auto& each : everyone_.members())
      connection.send(packet_of(neighbour, id_of(each), each.claims().subject));
    everyone_.add(connection);
    everyone_.send(packet_of(neighbour, id, name));
    everyone_.send(tickferry::bytes_of(static_cast<char>(news) + name + " enters the " + endpoint_.name()));
  }

  static void receive(const tickferry::Connection& from, tickferry::Packet packet) {
    Player& player = *from.get<Player>();
    tickferry::ByteView body = packet.bytes().subspan(1);
    if (packet.type() == walk_to) {
      const Position goal = Position::unpack(take(body));
      player.goal = {std::min(goal.x, zone_size), std::min(goal.y, zone_size)};
    } else if (packet.type() == hello && !player.snapshots.deltas) {
      player.snapshots.deltas = true;
      send_map(from);
    } else if (packet.type() == goodbye) {
      from.close({.detail = farewell, .code = match_over});
    }
  }

  /// A client says only where it wants to go, so it cannot go faster than the others.
  void walk(const tickferry::Connection& connection) {
    Position& at = connection.get<Player>()->position;
    const Position goal = connection.get<Player>()->goal;
    const double share = speed / std::max(speed, std::hypot(goal.x - at.x, goal.y - at.y));
    at.x += static_cast<int>(std::lround(share * (goal.x - at.x)));
    at.y += static_cast<int>(std::lround(share * (goal.y - at.y)));
    if (std::hypot(portal.x - at.x, portal.y - at.y) > portal_radius) return;
    // The callback runs on the other zone's thread, before any further packet or receipt.
    connection.move_to(beyond_->endpoint_, [zone = beyond_](const auto& moved) { zone->enter(moved); });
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
