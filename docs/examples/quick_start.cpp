#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>
#include <tickferry/runtime.hpp>

int main(int argc, char** argv) try {
  static std::atomic<bool> running{true};
  std::signal(SIGINT, [](int) { running = false; });

  std::uint64_t count = 0;  // the world: only this thread touches it
  tickferry::Runtime runtime;
  tickferry::Endpoint& game = runtime.endpoint();
  game.on_packet([&](const tickferry::Connection& player, tickferry::Packet packet) {
    const std::string answer =
        std::to_string(++count) + ": " + std::string{tickferry::text_of(packet.bytes())};
    if (!is_queued(player.send(tickferry::bytes_of(answer)))) player.close();
  });

  const auto identity = tickferry::Identity::load("server.key");
  const auto door = game.listen(argc > 1 ? argv[1] : "quic://[::]:7777", {.identity = identity});
  std::cout << "listening on " << door.url() << std::endl;

  while (running) {
    game.drain();  // the handler runs here
    game.flush();  // workers compress, encrypt and send
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  runtime.shutdown(std::chrono::seconds{2});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
