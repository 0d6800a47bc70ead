// An offline server for clients of 1.21.60, the version of the traces. It sends each player the trace, a tick
// at a time, echoes its chat, and kicks it when it says "quit". It also lets later clients in, for their
// logins. Usage: replay_server CONFIG [TRACE]
#include <csignal>
#include <iostream>
#include <map>
#include <thread>

#include "tickferry/bedrock_login.hpp"
#include "tickferry/runtime.hpp"
#include "trace.hpp"

namespace {

using namespace tickferry;
using namespace std::chrono_literals;

volatile std::sig_atomic_t interrupted = 0;

struct Visitor {
  Connection connection;
  std::int32_t protocol;
  std::size_t ticks_sent = 0;
};

std::vector<cli::TraceTick> world_after_login(const char* trace) {
  if (trace == nullptr) return {{.packets = {{2, 0, 0, 0, 3}}}};  // the spawn
  std::vector<cli::TraceTick> ticks = cli::load_trace(trace).ticks;
  ticks.at(0).packets.erase(ticks.at(0).packets.begin());  // login_success, which the Login has sent
  return ticks;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const std::vector<cli::TraceTick> world = world_after_login(argv[2]);
  std::map<ConnectionId, Visitor> visitors;
  Runtime runtime{Config::load(argv[1])};
  Endpoint& game = runtime.endpoint();
  bedrock::Login login{game, {.protocols = {594, 776, 818, 2169}, .offline = true}};
  login.on_player([&](const Connection& connection, const bedrock::Player& player) {
    visitors.emplace(connection.id(), Visitor{connection, player.protocol});
  });
  game.on_packet([&](const Connection& from, Packet packet) {
    if (packet.type() != 9) return;
    if (text_of(packet.bytes()).find("\x04quit") == std::string_view::npos)
      return void(from.send(packet.bytes()));
    bedrock::kick(from, visitors.at(from.id()).protocol, "You asked to leave.");
  });
  game.on_close([&](const Connection& from, const CloseReason& reason) {
    std::cout << from.id() << " left: " << to_string(reason.cause) << ' ' << reason.detail << std::endl;
    visitors.erase(from.id());
  });
  const Listener door = game.listen("raknet://127.0.0.1:0");
  std::signal(SIGTERM, [](int) { interrupted = 1; });
  std::cout << runtime.snapshot().loops.size() << " loops\nlistening on raknet://127.0.0.1:" << door.port()
            << std::endl;

  for (; interrupted == 0; std::this_thread::sleep_for(50ms)) {
    game.drain(10ms);
    for (auto& [id, visitor] : visitors) {
      if (visitor.ticks_sent == world.size()) continue;
      for (const Bytes& packet : world[visitor.ticks_sent++].packets) visitor.connection.send(packet);
    }
    game.flush();
  }
}
