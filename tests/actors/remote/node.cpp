// A server for remote_test: node CONFIG_TOML. It prints its remote port and its inspector's, and runs until
// its input ends.
#include <poll.h>

#include <iostream>

#include "actors/framework/caller.hpp"

int main(int argc, char** argv) {
  using namespace tickferry;
  using namespace tickferry::monitoring;
  if (argc != 2) return 2;
  Gate gate;
  RuntimeOptions options;
  register_message<Heal>(options, "Heal");
  register_message<Freeze>(options, "Freeze");
  Runtime runtime{Config::parse(argv[1]), options};
  Endpoint& game = runtime.endpoint();
  game.site().handle<Heal>(
      [](Heal heal) { return heal.points >= 0 ? heal.points * 2 : throw std::runtime_error{"cannot hurt"}; });
  game.site().handle<Freeze>(
      [&](Freeze) {
        jam_a_loop(game, gate);
        gate.pass();
      },
      "freeze");

  std::atomic<bool> running{true};
  std::thread game_thread{[&] {
    for (; running; std::this_thread::sleep_for(1ms)) game.drain();
  }};
  std::cout << runtime.ports().remote << '\n' << runtime.ports().inspector << std::endl;
  pollfd input{0, POLLIN, 0};
  poll(&input, 1, 120'000);
  running = false;
  gate.open();
  game_thread.join();
}
