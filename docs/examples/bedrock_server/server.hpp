#pragma once
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "login_thread.hpp"
#include "tickferry/runtime.hpp"
#include "trace.hpp"

namespace bedrock_server {

/// Takes players from their first packet to spawn, and echoes their chat. Game thread.
class Server {
 public:
  /// Each player is sent `world`, a tick at a time, once it has logged in.
  Server(tickferry::Runtime& runtime, std::vector<tickferry::cli::TraceTick> world);

  void tick();
  void kick_all();

  [[nodiscard]] std::size_t online() const noexcept { return players_.size(); }
  [[nodiscard]] std::size_t departures() const noexcept { return departures_; }

 private:
  enum class Stage { settings, login, handshake, playing };
  struct Player {
    tickferry::Connection connection;
    Stage stage = Stage::settings;
    std::optional<LoginThread::Pending> login;
    std::size_t world_ticks_sent = 0;
  };

  void on_packet(Player& player, tickferry::ByteView packet);
  static void finish_login(Player& player);

  tickferry::Endpoint& game_;
  const tickferry::CompressionOptions compression_;
  const std::vector<tickferry::cli::TraceTick> world_;
  LoginThread logins_;
  std::map<tickferry::ConnectionId, Player> players_;
  std::size_t departures_ = 0;
};

}  // namespace bedrock_server
