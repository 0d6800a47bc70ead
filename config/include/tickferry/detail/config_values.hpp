#pragma once
// Not API: value syntax that the configuration shares with the listeners and the command line.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

struct Address {
  std::string host;  // an IPv6 address has no brackets here
  std::uint16_t port = 0;
};

/// "HOST:PORT", "[::1]:PORT", or a port alone, which is on 127.0.0.1. Port 0 asks for any free port.
std::optional<Address> parse_address(std::string_view text);
bool is_loopback(std::string_view host);

/// A number with a unit, such as "2 ms" or "1.5s".
std::optional<Duration> parse_duration(std::string_view text);

/// The loops of a pool with `configured` threads on a machine that reports `cores`.
constexpr std::size_t thread_count(std::size_t configured, std::size_t cores) noexcept {
  if (configured != 0) return configured;
  return cores > 3 ? cores - 2 : 1;
}

}  // namespace tickferry::detail
