#pragma once
// A login that is checked off the game thread. The host defines verify().
#include <chrono>
#include <functional>
#include <tickferry/runtime.hpp>
#include <tickferry/task.hpp>

namespace example {

using namespace std::chrono_literals;
using namespace tickferry;

struct Verdict {
  Bytes reply;
  Key key;
};

Verdict verify(const Bytes& login);  // may block, and throws to refuse

inline Task<> log_in(Endpoint& game, Connection player, Bytes login) {
  player.hold_input();
  const auto verdict = co_await game.offload(std::bind_front(verify, std::move(login)), 5s);
  if (!verdict || !is_queued(player.send(verdict.value().reply)))
    co_return player.close({.detail = "refused"});
  player.enable_encryption(verdict.value().key);
  player.resume_input();
  player.activate();
}

inline void on_login(Endpoint& game, const Connection& player, Packet login) {
  player.spawn(log_in(game, player, {login.bytes().begin(), login.bytes().end()}));
}

}  // namespace example
