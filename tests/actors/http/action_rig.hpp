#pragma once
// A server with two sites and a player. The test's thread is the game thread of both.
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "actors/http/http_rig.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {

/// The inspector alone, with the operations token.
inline Config inspecting() {
  Config config = listening();
  config.operations.listen.clear();
  return config;
}

struct ActionRig {
  explicit ActionRig(const Config& config = listening())
      : runtime{with_sites(config), {.clock = &clock, .log_sink = [this](LogLevel, std::string_view line) {
                                       const std::lock_guard lock{log_mutex};
                                       log.append(line) += '\n';
                                     }}} {
    for (Endpoint* site : {&lobby, &arena}) {
      site->on_packet([](const Connection&, Packet) {});
      site->on_close([this, site](const Connection& closed, const CloseReason& reason) {
        closes[closed.id()] = site->name() + ' ' + std::string{to_string(reason.cause)} + ' ' + reason.detail;
      });
    }
    auto [near, far] = make_memory_pair();
    player = lobby.open(std::move(near), {.name = "Steve"});
    peer = lobby.open(std::move(far), {.side = Side::client});
    for (const Connection& end : {player, peer}) end.activate();
  }

  static Config with_sites(Config config) {
    config.sites["lobby"];
    config.sites["arena"];
    config.log.level = LogLevel::warning;
    return config;
  }

  [[nodiscard]] std::string closing(const std::string& body = "",
                                    const std::string& headers = own_host + bearer) const {
    return post("/connections/" + std::to_string(player.id()) + "/close", body, headers);
  }
  [[nodiscard]] Answer ask(const std::string& request) const { return Client{port, request}.answer(); }
  /// Sends a request, and returns once its job waits at `site`.
  [[nodiscard]] Client submit(const std::string& request, Endpoint& site) const {
    const std::size_t before = site.site().stats().depth;
    Client client{port, request};
    EXPECT_TRUE(eventually([&] { return site.site().stats().depth > before; }));
    return client;
  }
  [[nodiscard]] Answer run(const std::string& request) const {
    const Client client = submit(request, lobby);
    lobby.drain(forever);
    return client.answer();
  }

  void tick() const {
    for (Endpoint* site : {&lobby, &arena}) site->drain(forever), site->flush();
  }
  /// The site, the cause and the detail that on_close is given.
  [[nodiscard]] std::string end_of(const Connection& connection) {
    EXPECT_TRUE(eventually([&] { return tick(), closes.contains(connection.id()); }));
    return closes[connection.id()];
  }
  [[nodiscard]] bool logs(const std::string& words) {
    return eventually([&] {
      const std::lock_guard lock{log_mutex};
      return log.find(words) != std::string::npos;
    });
  }

  ManualClock clock;
  std::mutex log_mutex;
  std::string log;
  std::map<ConnectionId, std::string> closes;
  Runtime runtime;
  Endpoint& lobby = runtime.endpoint("lobby");
  Endpoint& arena = runtime.endpoint("arena");
  std::uint16_t port = runtime.ports().inspector;
  Connection player;
  Connection peer;
};

}  // namespace tickferry::test
