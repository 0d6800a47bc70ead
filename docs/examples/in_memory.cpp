// Packets between two connections of one process, and a request from another thread.
// It opens no socket, so it needs only tickferry::core.
#include <future>
#include <iostream>
#include <thread>
#include <tickferry/memory_transport.hpp>
#include <tickferry/runtime.hpp>

using namespace std::chrono_literals;

struct Heal {
  using Reply = int;
  int points;
};

int main() {
  int health = 50;  // the world: only this thread touches it
  std::string heard;
  tickferry::Runtime runtime;
  tickferry::Endpoint& game = runtime.endpoint();
  game.site().handle<Heal>([&](const Heal& heal) { return health += heal.points; });
  game.on_packet([&](const auto&, tickferry::Packet packet) { heard = tickferry::text_of(packet.bytes()); });

  auto [near, far] = tickferry::make_memory_pair();
  const tickferry::Connection server = game.open(std::move(near));
  const tickferry::Connection client = game.open(std::move(far), {.side = tickferry::Side::client});
  for (const auto& end : {server, client}) {
    end.enable_compression();
    end.activate();  // from here on, its codec runs in an actor
  }
  if (client.send(tickferry::bytes_of("hello")) != tickferry::SendResult::queued) return 1;

  auto asked = std::async(std::launch::async, [&] { return game.site().request(Heal{20}, 5s).wait(); });
  for (int tick = 0; tick < 100 && (heard.empty() || health == 50); ++tick) {
    game.drain(2ms);  // packets and requests run here
    game.flush();
    std::this_thread::sleep_for(50ms);
  }

  const tickferry::Reply<int> reply = asked.get();
  if (!reply) {  // such as `full` or `timed_out`
    std::cerr << "not healed: " << to_string(reply.outcome) << '\n';
    return 1;
  }
  std::cout << "heard " << heard << ", healed to " << reply.value() << '\n';
  return heard == "hello" && reply.value() == 70 ? 0 : 1;
}
