#pragma once
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "monitoring/inspector.hpp"
#include "support/log.hpp"

namespace tickferry::detail {

/// Logs each stall once. One thread at a time.
class Watchdog {
 public:
  Watchdog(Inspector& inspector, Log& log) : inspector_{inspector}, log_{log} {}

  void check() {
    const std::set<Identity> known = std::exchange(current_, {});
    for (const auto& [stall, episode] : inspector_.stalls()) {
      const Identity& identity = *current_.emplace(stall.kind, stall.where, episode).first;
      if (!known.contains(identity)) log_.write(LogLevel::warning, "stall: " + stall.message);
    }
  }

 private:
  using Identity = std::tuple<std::string, std::string, std::uint64_t>;

  Inspector& inspector_;
  Log& log_;
  std::set<Identity> current_;
};

}  // namespace tickferry::detail
