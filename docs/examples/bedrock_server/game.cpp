#include "game.hpp"

#include <iostream>
#include <utility>

#include "packets.hpp"

namespace bedrock_server {

using tickferry::CloseReason;
using tickferry::Connection;
using tickferry::bedrock::Player;

Game::Game(tickferry::Endpoint& endpoint, bool offline)
    : everyone_{endpoint.make_group()}, login_{endpoint, {.protocols = {protocol}, .offline = offline}} {
  login_.on_player([this](const Connection& from, Player player) { welcome(from, std::move(player)); });
  login_.on_failure([](const Connection& /*from*/, const CloseReason& reason) {
    std::cout << "a login failed: " << to_string(reason.cause) << ' ' << reason.detail << std::endl;
  });
  endpoint.on_packet([this](const Connection& from, tickferry::Packet packet) { hear(from, packet); });
  endpoint.on_close([](const Connection& from, const CloseReason& reason) {
    if (const Player* player = from.get<Player>())
      std::cout << player->name << " left: " << to_string(reason.cause) << ' ' << reason.detail << std::endl;
  });
}

void Game::welcome(const Connection& connection, Player player) const {
  std::cout << player.name << " joined as " << player.uuid
            << (player.signed_in ? ", with the XUID " + player.xuid : ", not signed in") << std::endl;
  std::string{}.swap(player.client_data);  // a skin is large, and this game draws none
  connection.emplace<Player>(std::move(player));
  everyone_.add(connection);
  connection.send(make_spawn());
}

// What this throws closes that one connection, with the text as its reason.
void Game::hear(const Connection& from, tickferry::Packet packet) const {
  const Player* player = from.get<Player>();  // null for one from another kind of listener
  const auto message = read_chat(packet.bytes());
  if (player == nullptr || !message) return;
  if (*message == "quit") return tickferry::bedrock::kick(from, protocol, "You asked to leave.");
  everyone_.send(make_chat(player->name, player->xuid, *message));
}

void Game::kick_all() const {
  for (const Connection& each : everyone_.members())
    tickferry::bedrock::kick(each, protocol, "The server is stopping.");
}

}  // namespace bedrock_server
