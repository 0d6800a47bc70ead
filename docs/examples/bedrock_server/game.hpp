#pragma once
#include <cstddef>

#include "tickferry/bedrock_login.hpp"

namespace bedrock_server {

/// Spawns those who have logged in, and passes their chat to all. Game thread.
class Game {
 public:
  Game(tickferry::Endpoint& endpoint, bool offline);

  void kick_all() const;
  [[nodiscard]] std::size_t online() const { return everyone_.size(); }

 private:
  void welcome(const tickferry::Connection& connection, tickferry::bedrock::Player player) const;
  void hear(const tickferry::Connection& from, tickferry::Packet packet) const;

  tickferry::Group everyone_;
  tickferry::bedrock::Login login_;
};

}  // namespace bedrock_server
