#pragma once
#include <atomic>
#include <thread>

#include "zone.hpp"

namespace arena {

/// Two zones, each a site with a game thread of its own. Players join in the meadow.
class Server {
 public:
  Server(const tickferry::Identity& identity, std::size_t players)
      : runtime_{configure(players)}, door_{listen(identity)} {}
  ~Server() {
    stopping_ = true;
    meadow_thread_.join();
    cave_thread_.join();
  }

  [[nodiscard]] std::string url() const { return door_.url(); }

 private:
  static tickferry::Config configure(std::size_t players) {
    tickferry::Config config;
    config.sites = {{"meadow", {}}, {"cave", {}}};
    config.limits.max_connections_per_address = players;  // the bots share one; a real server allows a few
    config.limits.high_watermark = 128 * tickferry::Limits::KiB;  // of the map, for each player at a time
    config.limits.low_watermark = 64 * tickferry::Limits::KiB;
    config.limits.handshake_timeout = config.limits.close_timeout = patience;
    return config;
  }

  /// The place for a ban list. It runs on the socket's thread, before the peer costs a handshake.
  static bool admit(std::string_view address) { return address.starts_with("127.0.0.1:"); }

  void run(Zone& zone) {
    for (auto next = std::chrono::steady_clock::now(); !stopping_; std::this_thread::sleep_until(next)) {
      zone.tick();
      next =
          std::max(next + tick_length, std::chrono::steady_clock::now());  // a late tick is not made up for
    }
  }

  /// The identity is all that the secure handshake needs. What is sent meanwhile waits for it.
  tickferry::Listener listen(const tickferry::Identity& identity) {
    tickferry::Endpoint& meadow = runtime_.endpoint("meadow");
    meadow.on_open([this](const tickferry::Connection& player) { meadow_.enter(player, {}); });
    return meadow.listen("enet://127.0.0.1:0", {.identity = identity, .timeout = patience, .admit = admit});
  }

  tickferry::Runtime runtime_;
  tickferry::Listener door_;
  Zone cave_{runtime_.endpoint("cave"), 1, nullptr};
  Zone meadow_{runtime_.endpoint("meadow"), 0, &cave_};
  std::atomic<bool> stopping_{false};
  std::thread meadow_thread_{[this] { run(meadow_); }};
  std::thread cave_thread_{[this] { run(cave_); }};
};

}  // namespace arena
