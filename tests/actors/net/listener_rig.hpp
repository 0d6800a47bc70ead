#pragma once
// Runtimes in real time that reach each other over loopback, as a host's would.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/eventually.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::test::listening {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

inline constexpr const char* any_port = "enet://127.0.0.1:0";

/// A game that notes what happens to it, and can send each packet back.
struct Game {
  explicit Game(Config config) : runtime{quiet(std::move(config))} {
    endpoint.on_open(
        [this](const Connection& player) { events.emplace_back("open"), players.push_back(player); });
    endpoint.on_packet([this](const Connection& from, Packet packet) {
      events.emplace_back(text_of(packet.bytes()));
      channels.push_back(packet.channel());
      if (echoes) from.send(packet.bytes(), {.channel = packet.channel()});
    });
    endpoint.on_close([this](const Connection&, const CloseReason& reason) { closes.push_back(reason); });
  }
  static Config quiet(Config config) {
    config.network.threads = 1;
    config.log.level = LogLevel::off;
    return config;
  }
  void tick() const { endpoint.drain(), endpoint.flush(); }

  std::vector<std::string> events;
  std::vector<int> channels;
  std::vector<Connection> players;
  std::vector<CloseReason> closes;
  bool echoes = false;
  Runtime runtime;
  Endpoint& endpoint = runtime.endpoint();
};

/// The parameter is `network.async`.
struct WithLoopsOrNone : testing::TestWithParam<bool> {
  static Config config(std::string_view toml = {}) {
    Config made = Config::parse(toml);
    made.network.async = GetParam();
    return made;
  }
};

template <class Error>
auto refused_with(const std::string& words) {
  return testing::ThrowsMessage<Error>(HasSubstr(words));
}

}  // namespace tickferry::test::listening
