#include "server.hpp"

#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>

#include "packets.hpp"
#include "tickferry/bedrock.hpp"

namespace bedrock_server {
namespace {

using namespace std::chrono_literals;
using tickferry::Connection;

// A client cannot go on after a gap in its stream, so a packet that is refused ends its connection.
void send_or_close(const Connection& connection, ByteView packet) {
  using tickferry::SendResult;
  const SendResult result = connection.send(packet);
  if (result == SendResult::full) connection.close({.detail = "its send queue is full"});
  if (result == SendResult::too_large) connection.close({.detail = "a packet for it is too large"});
}

// A client that sees the disconnect with the message may never show the message, so let it leave first.
void kick(const Connection& connection, std::string_view message) {
  connection.send(make_kick(message));  // it is closed whether or not this is queued
  connection.close({.detail = "kicked", .linger = 10s});
}

}  // namespace

Server::Server(tickferry::Runtime& runtime, std::vector<tickferry::cli::TraceTick> world)
    : game_{runtime.endpoint()},
      compression_{runtime.config().codec.compression_options()},
      world_{std::move(world)} {
  game_.on_open([this](const Connection& opened) { players_[opened.id()].connection = opened; });
  game_.on_packet([this](const Connection& from, tickferry::Packet packet) {
    on_packet(players_.at(from.id()), packet.bytes());
  });
  game_.on_close([this](const Connection& from, const tickferry::CloseReason& reason) {
    std::cout << "player " << from.id() << " left: " << to_string(reason.cause) << ' ' << reason.detail
              << std::endl;
    players_.erase(from.id());
    ++departures_;
  });
}

// What this throws closes that one connection, with the text as its reason.
void Server::on_packet(Player& player, ByteView packet) {
  const Connection& connection = player.connection;
  const auto parts = tickferry::bedrock::split_packet(packet);
  if (!parts) throw std::runtime_error{"the packet has no header"};
  const auto expect = [&](PacketId id, Stage next) {
    if (parts->header.id != id) {
      throw std::runtime_error{"expected packet " + std::to_string(id) + ", not " +
                               std::to_string(parts->header.id)};
    }
    player.stage = next;
  };

  switch (player.stage) {
    case Stage::settings:
      expect(request_network_settings, Stage::login);
      send_or_close(connection, make_network_settings(compression_));
      connection.enable_compression();  // from the next packet on
      break;
    case Stage::login:
      expect(login, Stage::handshake);
      connection.hold_input();  // the next frame may need the key
      player.login = logins_.submit(parts->body);
      break;
    case Stage::handshake:
      expect(client_handshake, Stage::playing);
      connection.activate();  // compression and encryption leave the game thread here
      break;
    case Stage::playing:
      if (const auto chat = parts->header.id == text ? read_chat(parts->body) : std::nullopt) {
        if (*chat == "quit") return kick(connection, "You asked to leave.");
        send_or_close(connection, packet);
      }
      break;
  }
}

void Server::finish_login(Player& player) {
  if (!player.login || player.login->answer.wait_for(0s) != std::future_status::ready) return;
  try {
    const Handshake handshake = player.login->answer.get();
    send_or_close(player.connection, make_handshake(handshake.token));
    player.connection.enable_encryption(handshake.key);
    player.connection.resume_input();
  } catch (const std::exception& error) {
    player.connection.close({.detail = std::string{"login refused: "} + error.what()});
  }
  player.login.reset();
}

void Server::tick() {
  game_.drain(10ms);
  for (auto& [id, player] : players_) {
    finish_login(player);
    if (player.stage != Stage::playing || player.world_ticks_sent == world_.size()) continue;
    for (const Bytes& packet : world_[player.world_ticks_sent++].packets)
      send_or_close(player.connection, packet);
  }
  game_.flush();
}

void Server::kick_all() {
  for (const auto& [id, player] : players_) kick(player.connection, "The server is stopping.");
}

}  // namespace bedrock_server
