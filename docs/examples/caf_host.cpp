// A host's own CAF actor asks the game thread to heal two players, and learns what became of each request.
#include <atomic>
#include <caf/event_based_actor.hpp>
#include <chrono>
#include <iostream>
#include <map>
#include <stdexcept>
#include <thread>
#include <tickferry/caf.hpp>

using namespace std::chrono_literals;

struct Heal {
  using Reply = int;  // the new health
  int player = 0;
  int points = 0;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, Heal& heal) {
  return visit(caf::meta::type_name("Heal"), heal.player, heal.points);
}

using Game = tickferry::SiteActor<Heal>;

// It runs on the default pool, and ends when both requests are answered.
void healer(caf::event_based_actor* self, const Game& game) {
  for (const int player : {7, 8}) {
    self->request(game, caf::infinite, tickferry::Request<Heal>{.message = {player, 20}, .timeout = 10s})
        .then([player](int health) { std::cout << "player " << player << " has " << health << " health\n"; },
              [](const caf::error& error) {
                if (const auto status = tickferry::status_of(error)) {
                  std::cout << to_string(status->outcome) << ": " << status->error << '\n';
                } else {
                  std::cout << "outcome unknown\n";
                }
              });
  }
}

int main() {
  std::map<int, int> health{{7, 55}};  // only the game thread touches it
  std::atomic<bool> running{true};

  tickferry::Runtime runtime;
  tickferry::Endpoint& game = runtime.endpoint();
  game.site().handle<Heal>([&](const Heal& heal) {
    if (!health.contains(heal.player)) throw std::out_of_range{"no player " + std::to_string(heal.player)};
    return health[heal.player] += heal.points;
  });

  caf::actor_system& system = tickferry::actor_system_of(runtime);
  system.spawn(healer, tickferry::site_actor<Heal>(runtime))->attach_functor([&] { running = false; });

  for (; running; std::this_thread::sleep_for(10ms)) game.drain();
  system.await_all_actors_done();
}
