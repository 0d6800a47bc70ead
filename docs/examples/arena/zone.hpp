#pragma once
#include <algorithm>
#include <unordered_map>

#include "protocol.hpp"

namespace arena {

/// One part of the world. Once it ticks, only its own game thread touches it, so it needs no lock.
class Zone {
 public:
  struct Player {
    std::uint8_t position = 0;
    std::size_t map_sent = 0;
  };

  /// `beyond` is where its portal leads, or null.
  Zone(tickferry::Endpoint& endpoint, std::uint8_t number, Zone* beyond)
      : endpoint_{endpoint}, number_{number}, beyond_{beyond} {
    endpoint.on_packet([this](const auto& from, tickferry::Packet packet) { receive(from, packet.bytes()); });
    endpoint.on_writable([this](const auto& connection) { send_map(connection); });
    endpoint.on_close([this](const auto& connection, const auto&) { players_.erase(connection.id()); });
  }

  void enter(const tickferry::Connection& connection, Player player) {
    players_[connection.id()] = player;
    everyone_.add(connection);
    send_map(connection);
  }

  void tick() {
    endpoint_.drain(8ms);
    tickferry::Bytes state{snapshot, number_};
    for (const auto& [id, player] : players_) state.push_back(player.position);
    everyone_.send(state, as_snapshot);  // whoever misses it gets the next tick's
    endpoint_.flush();
  }

 private:
  static constexpr std::uint8_t portal = 10;
  static constexpr std::size_t piece_size = 16 * tickferry::Limits::KiB;

  void receive(const tickferry::Connection& from, tickferry::ByteView packet) {
    if (packet[0] == goodbye) return from.close({.detail = farewell, .code = match_over});
    Player& player = players_.at(from.id());
    if (packet[0] != step || ++player.position != portal || beyond_ == nullptr) return;
    // The callback runs on the other zone's thread, before any further packet, so it carries a copy.
    const auto arrived = [zone = beyond_, player](const auto& connection) {
      zone->enter(connection, player);
    };
    if (from.move_to(beyond_->endpoint_, arrived)) players_.erase(from.id());
  }

  /// Stops at `congested`, and on_writable calls it again, in whichever zone the player is by then.
  void send_map(const tickferry::Connection& connection) {
    for (std::size_t& sent = players_.at(connection.id()).map_sent; sent < map.size();) {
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
  std::uint8_t number_;
  Zone* beyond_;
  tickferry::Group everyone_ = endpoint_.make_group();  // one that moves or closes leaves it by itself
  std::unordered_map<tickferry::ConnectionId, Player> players_;
};

}  // namespace arena
