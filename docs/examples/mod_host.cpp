// A mod inside an engine that it does not own: it drains from a hook, and an operator heals a player over
// HTTP. It prints its port, and runs until its input ends. mod_host.sh is the operator.
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "tickferry/operations.hpp"

using namespace std::chrono_literals;

namespace {

constinit tickferry::DrainSite site;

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

}  // namespace

int main() try {
  Engine engine;
  tickferry::SiteServer server{site, tickferry::Config::parse(R"(
    [operations]
    listen = "127.0.0.1:0"  # any free port
    token_env = "MOD_TOKEN"
  )")};

  tickferry::Owner mod{site};  // whose end takes back what refers to `engine`
  mod.handle<Heal>([&](const Heal& heal) { return engine.add_health(heal.player, heal.points); }, "heal");
  tickferry::expose<Heal>(server, "heal", heal_from_json, health_to_json, &mod);

  int reentries = 0;
  engine.event_hook = [&] {
    if (site.drain(2ms).reentered) ++reentries;  // a nested drain runs nothing
  };

  std::cout << server.ports().operations << std::endl;
  const auto quit = std::async(std::launch::async, [] { std::cin.get(); });
  while (quit.wait_for(10ms) != std::future_status::ready) engine.process_event();

  std::cout << "player 7 has " << engine.health[7] << " health; nested drains: " << reentries << '\n';
  return engine.health[7] == 75 && reentries == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {  // as when MOD_TOKEN is not set
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
