// The test program is also the server that remote_test starts: PROGRAM --node CONFIG_TOML.
#include <gmock/gmock.h>

#include <iostream>

#include "actors/framework/caller.hpp"

namespace tickferry::monitoring {
namespace {

/// Prints its remote port and its inspector's, and runs until its input ends.
void run_node(const char* toml) {
  Gate gate;
  RuntimeOptions options;
  register_message<Heal>(options, "Heal");
  register_message<Freeze>(options, "Freeze");
  Runtime runtime{Config::parse(toml), options};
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
  std::cin.get();
  running = false;
  gate.open();
  game_thread.join();
}

}  // namespace
}  // namespace tickferry::monitoring

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view{argv[1]} == "--node") {
    tickferry::monitoring::run_node(argv[2]);
    return 0;
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
