#pragma once
#include <algorithm>
#include <bitset>
#include <iostream>
#include <thread>
#include <unordered_map>

#include "protocol.hpp"

namespace arena {

/// Walks a step for each snapshot, until it has the map and has seen both zones.
struct Bot {
  std::size_t map_received = 0;
  std::bitset<2> zones_seen;

  [[nodiscard]] bool has_everything() const { return map_received == map.size() && zones_seen.all(); }

  void receive(const tickferry::Connection& server, tickferry::ByteView packet) {
    const tickferry::ByteView body = packet.subspan(1);
    if (packet[0] == map_piece) {
      const tickferry::ByteView rest = tickferry::ByteView{map}.subspan(map_received);
      if (body.size() > rest.size() || !std::equal(body.begin(), body.end(), rest.begin()))
        return server.abort("the map is damaged");
      map_received += body.size();
    } else if (packet[0] == snapshot && !body.empty()) {
      zones_seen.set(body[0]);
      const std::uint8_t answer = has_everything() ? goodbye : step;
      server.send({&answer, 1});  // if it is refused, the next snapshot asks again
    }
  }
};

/// Plays on the caller's thread until every bot is closed. Returns how many played the whole match.
inline std::size_t play(std::size_t count, const std::string& url, const tickferry::PublicKey& server_key) {
  tickferry::Runtime runtime{{.limits = {.handshake_timeout = patience}}};
  tickferry::Endpoint& endpoint = runtime.endpoint();
  std::unordered_map<tickferry::ConnectionId, Bot> bots;
  std::size_t finished = 0;

  endpoint.on_packet(
      [&](const auto& from, auto packet) { bots.at(from.id()).receive(from, packet.bytes()); });
  endpoint.on_close([&](const tickferry::Connection& from, const tickferry::CloseReason& reason) {
    const Bot& bot = bots.at(from.id());
    std::cout << "bot " << from.id() << ": " << bot.map_received << " bytes of map, "
              << bot.zones_seen.count() << " zones, ping " << from.info().rtt / 1ms << " ms; "
              << to_string(reason.cause) << " with code " << reason.code << ": " << reason.detail << '\n';
    if (bot.has_everything() && reason.code == match_over && reason.detail == farewell) ++finished;
    bots.erase(from.id());
  });

  while (bots.size() < count) {
    const auto server = endpoint.connect(url, {.server_key = server_key, .timeout = patience});
    // The default rates are for what a player may send. A server that sends a map needs more.
    server.set_rate_limits({.packet_rate = 0, .byte_rate = 0});
    bots[server.id()] = {};
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!bots.empty() && std::chrono::steady_clock::now() < deadline) {
    endpoint.drain(tick_length);
    endpoint.flush();
    std::this_thread::sleep_for(2ms);
  }
  return finished;
}

}  // namespace arena
