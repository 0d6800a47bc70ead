#include "server.hpp"

#include <stdexcept>

namespace stand_in {
namespace {

std::shared_ptr<NetworkPeer> make_transport(Link link, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out) {
  if (link == Link::raknet) return std::make_shared<RakNetPeer>(std::move(in), std::move(out));
  return std::make_shared<NetherNetPeer>(std::move(in), std::move(out));
}

void echo(End& player, const std::string& packet, Plugin* plugin) {
  if (player.logged_in) {
    player.heard.push_back(packet);
    return player.send(packet);
  }
  // The last answer goes through the host's worker, before any plugin has had a look at the flag.
  if (packet == "ready") player.connection.batched_peer.lock()->setAsyncEnabled();
  player.send(packet);
  player.connection.peer->flush({});
  player.switch_after(packet);
  if (player.logged_in && plugin != nullptr) plugin->on_login(player.connection);
}

}  // namespace

End::End(Link kind, std::shared_ptr<Pipe> from, std::shared_ptr<Pipe> to, TaskGroup* tasks, Deflater deflater)
    : link{kind},
      in{std::move(from)},
      out{std::move(to)},
      connection{make_connection(make_transport(link, in, out), tasks, deflater)} {}

void End::send(const std::string& packet) const {
  connection.peer->sendPacket(packet, NetworkPeer::Reliability::ReliableOrdered,
                              Compressibility::Compressible);
}

bool End::read(const std::function<void(const std::string&)>& on_packet) {
  for (std::string packet;;) {
    const NetworkPeer::DataStatus status = connection.peer->receivePacket(packet, arrival);
    if (status != NetworkPeer::DataStatus::HasData) return status == NetworkPeer::DataStatus::NoData;
    on_packet(packet);
  }
}

void End::switch_after(const std::string& packet) {
  if (packet == "settings") enable_compression(connection);
  if (packet == "login" && link == Link::raknet) enable_encryption(connection, {1, 2, 3});
  logged_in = packet == "ready";
}

Client::Client(Link kind) : End{kind, std::make_shared<Pipe>(), std::make_shared<Pipe>(), nullptr} {
  say({"settings"});
}

void Client::say(const std::vector<std::string>& packets) const {
  for (const std::string& packet : packets) send(packet);
  connection.peer->flush({});
}

void Client::listen() {
  connection.peer->update();
  const bool whole = read([this](const std::string& packet) {
    if (logged_in) return heard.push_back(packet);
    if (packet != "settings" && packet != "login" && packet != "ready")
      throw std::runtime_error{"a packet overtook the login"};
    switch_after(packet);
    if (!logged_in) say({packet == "settings" ? "login" : "ready"});
  });
  if (!whole) throw std::runtime_error{"the server's stream is broken"};
}

End& Server::accept(const Client& client) {
  End& player = players.emplace_back(client.link, client.out, client.in, &worker, deflater);
  if (plugin != nullptr) plugin->on_new_connection(player.connection);
  return player;
}

void Server::tick() {
  if (plugin != nullptr) plugin->before_tick();
  players.remove_if([this](End& player) {
    return !player.read([&](const std::string& packet) { echo(player, packet, plugin); });
  });
  for (const End& player : players) player.connection.peer->update();
  if (plugin != nullptr) plugin->after_tick();
}

bool Server::release_plugin() {
  bool all = true;
  for (End& player : players) all = plugin->let_go_of(player.connection) && all;
  if (!all) return false;
  worker.wait();  // a task may hold a callback or a peer of the plugin's
  plugin = nullptr;
  return true;
}

}  // namespace stand_in
