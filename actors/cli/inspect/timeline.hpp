#pragma once
#include <chrono>
#include <string>

#include "tickferry/clock.hpp"

namespace tickferry::cli {

struct TimelineOptions {
  std::string address{};
  std::string token_file{};
  std::string ca_file{};
  std::string output{};                        ///< Empty: standard output.
  Duration duration{};                         ///< Zero: the server chooses.
  Duration timeout = std::chrono::seconds{3};  ///< Beyond the duration.
};

/// Writes nothing until it has a whole trace. Throws std::runtime_error with the cause.
void run_timeline(const TimelineOptions& options);

}  // namespace tickferry::cli
