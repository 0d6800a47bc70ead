#pragma once
#include <algorithm>
#include <iostream>
#include <thread>

#include "matchmaker.hpp"
#include "snapshots.hpp"

namespace arena {

/// Walks a step for each snapshot, until it has the map, has reached the cave, and has played for a second.
struct Bot {
  std::string name;
  std::size_t map_received = 0;
  bool in_cave = false;
  SnapshotReceiver snapshots{};

  [[nodiscard]] bool has_everything() const {
    return map_received == map.size() && in_cave && snapshots.deltas >= 60;
  }

  /// What it throws closes the connection, with `handler_error`.
  void receive(const tickferry::Connection& server, tickferry::Packet packet) {
    const tickferry::ByteView body = packet.bytes().subspan(1);
    if (packet.type() == map_piece) {
      const tickferry::ByteView rest = tickferry::ByteView{map}.subspan(map_received);
      if (body.size() > rest.size() || !std::equal(body.begin(), body.end(), rest.begin()))
        throw std::runtime_error{"the map is damaged"};
      map_received += body.size();
    } else if (packet.type() == news) {
      if (tickferry::text_of(packet.bytes()) == arrival(name, "cave")) in_cave = true;
    } else if (packet.type() == snapshot) {
      snapshots.receive(body);
      const std::uint8_t answer = has_everything() ? goodbye : step;
      server.send({&answer, 1});  // if it is refused, the next snapshot asks again
    }
  }
};

/// Plays on the caller's thread until every bot is closed. Returns how many played the whole match.
inline std::size_t play(std::size_t count, const std::string& url, const tickferry::PublicKey& server_key,
                        const Matchmaker& matchmaker) {
  tickferry::Runtime runtime{{.limits = {.handshake_timeout = patience}}};
  tickferry::Endpoint& endpoint = runtime.endpoint();
  std::size_t closed = 0;
  std::size_t finished = 0;

  endpoint.on_packet(
      [](const tickferry::Connection& from, auto packet) { from.get<Bot>()->receive(from, packet); });
  endpoint.on_close([&](const tickferry::Connection& from, const tickferry::CloseReason& reason) {
    const Bot& bot = *from.get<Bot>();
    std::cout << bot.name << ": " << bot.map_received << " bytes of map, " << bot.snapshots.deltas
              << " deltas, " << bot.snapshots.missed << " missed, " << bot.snapshots.world().size()
              << " in sight; " << to_string(reason.cause) << " with code " << reason.code << ": "
              << reason.detail << '\n';
    ++closed;
    if (bot.has_everything() && reason.code == match_over && reason.detail == farewell) ++finished;
  });

  tickferry::ConnectOptions dialling{.server_key = server_key, .timeout = patience};
  // A bad link, to show that the game copes with one. A real client leaves this out.
  dialling.simulate = {.loss = 0.05, .delay = 10ms, .jitter = 5ms, .rate = 1'000'000};
  for (std::size_t number = 1; number <= count; ++number) {
    const std::string name = "bot-" + std::to_string(number);
    dialling.token = matchmaker.token_for(name);
    endpoint.connect(url, dialling).emplace<Bot>(name);
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (closed < count && std::chrono::steady_clock::now() < deadline) {
    endpoint.drain(tick_length);
    endpoint.flush();
    std::this_thread::sleep_for(2ms);
  }
  return finished;
}

}  // namespace arena
