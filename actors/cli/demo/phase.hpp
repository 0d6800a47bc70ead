#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "demo/protocol.hpp"
#include "tickferry/config.hpp"

namespace tickferry::cli {

struct PhaseOptions {
  std::string name;
  Config config;
  std::uint16_t port = 0;
  std::chrono::duration<double> stall{};
};

struct PhaseResult {
  double median_us = 0;  ///< The game thread's CPU time in a tick.
  double p99_us = 0;
  std::uint64_t wire_bytes = 0;  ///< Of frames, both ways.
  std::uint64_t packets_sent = 0;
  std::uint64_t packets_verified = 0;
};

/// Logs the players in, plays the plan and logs them out, with the caller as the game thread.
/// Progress goes to standard error. Throws unless every packet was verified.
PhaseResult run_phase(const Plan& plan, const PhaseOptions& options, const std::atomic<bool>& interrupted);

}  // namespace tickferry::cli
