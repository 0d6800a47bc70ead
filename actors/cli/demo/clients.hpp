#pragma once
#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <thread>

#include "demo/protocol.hpp"
#include "tickferry/config.hpp"

namespace tickferry::cli {

/// The simulated players, with a thread, a runtime and UDP sockets of their own.
class Clients {
 public:
  /// What their thread publishes.
  struct Progress {
    std::atomic<std::uint64_t> sent{0};
    std::atomic<std::uint64_t> verified{0};
    std::atomic<bool> ended{false};  ///< One has failed, or all have been disconnected.
    std::atomic<bool> stop{false};
  };

  /// They are dealt out among `ports`, which must outlive them.
  Clients(const Plan& plan, const Config& server_config, std::span<const std::uint16_t> ports);
  Clients(const Clients&) = delete;
  Clients& operator=(const Clients&) = delete;
  ~Clients() { stop(); }

  [[nodiscard]] const Progress& progress() const noexcept { return progress_; }
  /// Joins the thread. Returns its first failure, or nothing.
  const std::string& stop();

 private:
  Progress progress_;
  std::string failure_;
  std::thread thread_;
};

}  // namespace tickferry::cli
