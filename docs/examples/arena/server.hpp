#pragma once
#include <atomic>
#include <thread>

#include "zone.hpp"

namespace arena {

/// Two zones, each a site with a game thread of its own. Players join in the meadow.
class Server {
 public:
  Server(const tickferry::Identity& identity, std::size_t players)
      : identity_{identity}, runtime_{configure(players)} {}
  ~Server() {
    stopping_ = true;
    meadow_thread_.join();
    cave_thread_.join();
  }

  [[nodiscard]] std::uint16_t port() const { return host_.port(); }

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
      if (&zone == &meadow_) accept();
      zone.tick();
      next =
          std::max(next + tick_length, std::chrono::steady_clock::now());  // a late tick is not made up for
    }
  }

  void accept() {
    // The identity is all that the secure handshake needs. What is sent meanwhile waits for it.
    while (auto transport = host_.accept())
      meadow_.enter(runtime_.endpoint("meadow").open(std::move(transport), {.identity = identity_}), {});
  }

  tickferry::Identity identity_;
  tickferry::EnetHost host_ =
      tickferry::EnetHost::listen("127.0.0.1", 0, {.timeout = patience, .admit = admit});
  tickferry::Runtime runtime_;  // after the host, which then outlives it and delivers its last frames
  Zone cave_{runtime_.endpoint("cave"), 1, nullptr};
  Zone meadow_{runtime_.endpoint("meadow"), 0, &cave_};
  std::atomic<bool> stopping_{false};
  std::thread meadow_thread_{[this] { run(meadow_); }};
  std::thread cave_thread_{[this] { run(cave_); }};
};

}  // namespace arena
