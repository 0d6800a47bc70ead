// A plugin that holds a whole runtime, with a listener and loops, for the length of one call.
#include <chrono>
#include <future>
#include <string>
#include <thread>

#include "tickferry/runtime.hpp"

namespace {

using namespace std::chrono_literals;

struct Double {
  using Reply = int;
  int value;
};

}  // namespace

/// Sends a compressed, encrypted packet over loopback, and returns twice `value` by way of a request; or -1.
extern "C" [[gnu::visibility("default")]] int plugin_run(int value) {
  tickferry::Runtime runtime{{.network = {.threads = 2}, .inspector = {.listen = "127.0.0.1:0"}}};
  tickferry::Endpoint& game = runtime.endpoint();
  const std::string said(1000, 'x');
  std::string heard;
  game.site().handle<Double>([](const Double& message) { return message.value * 2; });
  game.on_packet([&](const auto&, tickferry::Packet packet) { heard = tickferry::text_of(packet.bytes()); });
  const auto identity = tickferry::Identity::generate();
  const tickferry::Listener door = game.listen("enet://127.0.0.1:0", {.identity = identity});
  game.connect(door.url(), {.server_key = identity.public_key()}).send(tickferry::bytes_of(said));

  auto reply = std::async(std::launch::async, [&] { return game.site().request(Double{value}, 30s).wait(); });
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (reply.wait_for(0s) != std::future_status::ready || heard.empty()) {
    if (std::chrono::steady_clock::now() > deadline) return -1;
    game.drain();
    game.flush();
    std::this_thread::yield();
  }
  const auto doubled = reply.get();
  return heard == said && doubled ? doubled.value() : -1;
}
