#pragma once
// A login that is checked off the game thread.
#include <tickferry/runtime.hpp>

namespace example {

struct Verdict {
  tickferry::Bytes reply;
  tickferry::Key key;
};

/// The host's own. It may block, and throws to refuse.
Verdict verify(const tickferry::Bytes& login);

void on_login(tickferry::Endpoint& game, const tickferry::Connection& player, tickferry::Packet login);

}  // namespace example
