#pragma once
// Not API: value syntax that the configuration shares with the listeners and the command line.
#include <cstddef>
#include <optional>
#include <string_view>

#include "tickferry/clock.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail {

/// A number with a unit, such as "2 ms" or "1.5s".
std::optional<Duration> parse_duration(std::string_view text);

/// The loops of a pool with `configured` threads on a machine that reports `cores`.
constexpr std::size_t thread_count(std::size_t configured, std::size_t cores) noexcept {
  if (configured != 0) return configured;
  return cores > 3 ? cores - 2 : 1;
}

}  // namespace tickferry::detail
