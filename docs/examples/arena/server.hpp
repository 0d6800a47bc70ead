#pragma once
#include <atomic>
#include <thread>

#include "zone.hpp"

namespace arena {

/// Two zones, each a site with a game thread of its own. Players join in the meadow.
class Server {
 public:
  /// If there is an `origin`, its pages get a second way into the same game.
  Server(const tickferry::Identity& identity, const std::string& token_key_file, const std::string& origin) {
    tickferry::Endpoint& meadow = runtime_.endpoint("meadow");
    door_ = meadow.listen(
        "quic://127.0.0.1:0",
        {.identity = identity, .timeout = patience, .token_key_file = token_key_file, .audience = audience});
    if (!origin.empty()) {
      browser_door_ =
          meadow.listen("webrtc://127.0.0.1:0",
                        {.origins = origin, .token_key_file = token_key_file, .audience = audience});
    }
    meadow_thread_ = std::thread{[this] { run(meadow_); }};
    cave_thread_ = std::thread{[this] { run(cave_); }};
  }
  ~Server() {
    stopping_ = true;
    meadow_thread_.join();
    cave_thread_.join();
  }

  [[nodiscard]] std::string url() const { return door_.url(); }
  [[nodiscard]] std::string url_for_browsers() const { return browser_door_.url(); }

 private:
  static tickferry::Config configure() {
    tickferry::Config config;
    config.sites = {{"meadow", {}}, {"cave", {}}};
    config.limits.high_watermark = 128 * tickferry::Limits::KiB;  // of the map, for each player at a time
    config.limits.low_watermark = 64 * tickferry::Limits::KiB;
    config.limits.handshake_timeout = config.limits.close_timeout = patience;
    return config;
  }

  void run(Zone& zone) {
    for (auto next = std::chrono::steady_clock::now(); !stopping_; std::this_thread::sleep_until(next)) {
      zone.tick();
      next =
          std::max(next + tick_length, std::chrono::steady_clock::now());  // a late tick is not made up for
    }
  }

  tickferry::Runtime runtime_{configure()};
  tickferry::Listener door_;
  tickferry::Listener browser_door_;
  Zone cave_{runtime_.endpoint("cave"), &meadow_};
  Zone meadow_{runtime_.endpoint("meadow"), &cave_};
  std::atomic<bool> stopping_{false};
  std::thread meadow_thread_;
  std::thread cave_thread_;
};

}  // namespace arena
