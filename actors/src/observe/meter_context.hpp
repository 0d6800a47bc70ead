#pragma once
#include <functional>
#include <string>

#include "observe/track.hpp"
#include "support/versioned.hpp"
#include "tickferry/config.hpp"

namespace tickferry::detail {

/// What a site's meters need of their surroundings. Any thread.
struct MeterContext {
  Track& track;
  const Versioned<Config>& config;
  const Clock* clock;
  const std::string& site;
  /// Also for one that has just closed.
  std::function<std::string(std::uint64_t connection)> name_of_connection;
};

}  // namespace tickferry::detail
