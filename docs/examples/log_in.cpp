#include "log_in.hpp"

#include <functional>
#include <tickferry/task.hpp>

namespace example {

using namespace std::chrono_literals;
using namespace tickferry;

Task<> log_in(Endpoint& game, Connection player, Bytes login) {
  player.hold_input();
  const auto verdict = co_await game.offload(std::bind_front(verify, std::move(login)), 5s);
  if (!verdict || !is_queued(player.send(verdict.value().reply)))
    co_return player.close({.detail = "refused"});
  player.enable_encryption(verdict.value().key);
  player.resume_input();
  player.activate();
}

void on_login(Endpoint& game, const Connection& player, Packet login) {
  player.spawn(log_in(game, player, {login.bytes().begin(), login.bytes().end()}));
}

}  // namespace example
