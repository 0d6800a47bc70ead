// A mod inside an engine that it does not own: it drains from a hook, and an operator heals a player with
// curl.
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <stdexcept>
#include <string>

#include "tickferry/operations.hpp"

using namespace std::chrono_literals;

namespace {

// Every event passes through one function, which the mod has hooked. The game thread only.
struct Engine {
  std::function<void()> event_hook;
  std::map<int, int> health{{7, 55}};

  void process_event() const { event_hook(); }

  int add_health(int player, int points) {
    if (!health.contains(player)) throw std::out_of_range{"there is no player " + std::to_string(player)};
    process_event();  // an engine call raises events of its own, so it re-enters the hook
    return health[player] += points;
  }
};

struct Heal {
  using Reply = int;  // the player's health afterwards
  int player = 0;
  int points = 0;
};

// These two run on the listener's threads. What the first throws becomes a 400.
Heal heal_from_json(std::string_view text) {
  const auto body = nlohmann::json::parse(text);
  const auto whole = [&](const std::string& name, int most) {
    const auto& value = body.at(name);
    if (!value.is_number_unsigned() || value.get<double>() > most) {
      throw std::invalid_argument{name + " must be a whole number from 0 to " + std::to_string(most)};
    }
    return value.get<int>();
  };
  return {.player = whole("player", 9999), .points = whole("points", 100)};
}

std::string health_to_json(int health) { return nlohmann::json{{"health", health}}.dump(); }

// The operator, who sends the same request twice as after a lost answer.
bool heal_with_curl(std::uint16_t port) {
  const std::string command =
      R"(curl --silent --show-error --fail-with-body --noproxy '*' --max-time 60)"
      R"( -H "Authorization: Bearer $MOD_TOKEN" -H 'Idempotency-Key: ticket-1' -d '{"player": 7, "points": 20}')"
      " 'http://127.0.0.1:" +
      std::to_string(port) + "/ops/heal?timeout=30s'";
  const int first = std::system(command.c_str());
  const int retry = std::system(command.c_str());
  return first == 0 && retry == 0;
}

}  // namespace

int main() {
  // An operator would set this before starting the game.
  std::random_device random;
  std::string token;
  while (token.size() < 40) token += std::to_string(random());
  setenv("MOD_TOKEN", token.c_str(), 1);

  Engine engine;
  tickferry::Runtime runtime{tickferry::Config::parse(R"(
    network.async = false
    [operations]
    listen = "127.0.0.1:0"  # any free port
    token_env = "MOD_TOKEN"
  )")};
  tickferry::Endpoint& game = runtime.endpoint();

  game.site().handle<Heal>([&](const Heal& heal) { return engine.add_health(heal.player, heal.points); },
                           "heal");
  tickferry::expose<Heal>(runtime, game, "heal", heal_from_json, health_to_json);

  int reentries = 0;
  engine.event_hook = [&] {
    if (game.drain(2ms).reentered) ++reentries;  // a nested drain runs nothing
  };

  auto healed = std::async(std::launch::async, heal_with_curl, runtime.ports().operations);
  while (healed.wait_for(10ms) != std::future_status::ready) engine.process_event();

  std::cout << "player 7 has " << engine.health[7] << " health; nested drains: " << reentries << '\n';
  return healed.get() && engine.health[7] == 75 && reentries == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
