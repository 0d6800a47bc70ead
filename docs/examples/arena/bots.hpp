#pragma once
#include <algorithm>
#include <functional>
#include <iostream>
#include <thread>

#include "matchmaker.hpp"
#include "snapshots.hpp"

namespace arena {

/// In a match it walks to the cave, and leaves once it has the map and has played for a second. Otherwise it
/// wanders about its home for good.
struct Bot {
  std::string name;
  std::string home;  ///< The zone that it makes for.
  bool in_match = true;
  std::string zone{};
  std::size_t map_received = 0;
  SnapshotReceiver snapshots{};
  std::map<std::uint32_t, std::string> watched{};  ///< The people whom it has not yet seen move.
  Position goal{};
  std::minstd_rand random{std::random_device{}()};

  [[nodiscard]] bool has_everything() const {
    return map_received == map.size() && zone == home && snapshots.deltas >= 60;
  }

  /// What it throws closes the connection, with `handler_error`.
  void receive(const tickferry::Connection& server, tickferry::Packet packet) {
    tickferry::ByteView body = packet.bytes().subspan(1);
    if (packet.type() == map_piece) {
      const tickferry::ByteView rest = tickferry::ByteView{map}.subspan(map_received);
      if (body.size() > rest.size() || !std::equal(body.begin(), body.end(), rest.begin()))
        throw std::runtime_error{"the map is damaged"};
      map_received += body.size();
    } else if (packet.type() == welcome) {
      zone = tickferry::text_of(body.subspan(4));
    } else if (packet.type() == neighbour) {
      const std::uint32_t id = take(body);
      if (!tickferry::text_of(body).starts_with("bot-")) watched[id] = tickferry::text_of(body);
    } else if (packet.type() == snapshot) {
      const World before = snapshots.world();
      snapshots.receive(body);
      watch(before, snapshots.world());
      server.send(next_move());  // if it is refused, the next snapshot asks again
    }
  }

  void watch(const World& before, const World& now) {
    for (const auto& [id, position] : now) {
      if (!watched.contains(id) || !before.contains(id) || before.at(id) == position) continue;
      std::cout << name << " sees " << watched.extract(id).mapped() << " move\n" << std::flush;
    }
  }

  tickferry::Bytes next_move() {
    if (in_match && has_everything()) return {goodbye};
    std::uniform_int_distribution anywhere{80, 780};  // short of the portal
    if (goal.x == 0 || random() % 100 == 0) goal = {anywhere(random), anywhere(random) + 70};
    return packet_of(walk_to, (zone == home ? goal : portal).packed());
  }
};

/// Plays a match on the caller's thread, and returns how many bots played all of it. If there is a
/// `wander_while`, they wander about both zones instead, for as long as that says.
inline std::size_t play(std::size_t count, const std::string& url, const tickferry::PublicKey& server_key,
                        const Matchmaker& matchmaker, const std::function<bool()>& wander_while = {}) {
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
    const tickferry::Connection server = endpoint.connect(url, dialling);
    server.emplace<Bot>(name, wander_while && number % 3 != 0 ? "meadow" : "cave", !wander_while);
    server.send(tickferry::Bytes{hello});
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (wander_while ? wander_while() : closed < count && std::chrono::steady_clock::now() < deadline) {
    endpoint.drain(tick_length);
    endpoint.flush();
    std::this_thread::sleep_for(2ms);
  }
  return finished;
}

}  // namespace arena
