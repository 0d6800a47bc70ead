#pragma once
// Not API: the one place that reads and writes addresses. Nothing here asks a resolver.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tickferry::detail {

struct Address {
  std::string host;  // a name or a number; an IPv6 address has no brackets here
  std::uint16_t port = 0;

  /// As parse_address() reads it.
  [[nodiscard]] std::string text() const;
};

/// "HOST:PORT", "[::1]:PORT", or a port alone, which is on 127.0.0.1. Port 0 asks for any free port.
std::optional<Address> parse_address(std::string_view text);

enum class HostKind : std::uint8_t { name, ipv4, ipv6 };
HostKind kind_of_host(std::string_view host);
bool is_loopback(std::string_view host);
/// Whether listeners on these hosts would compete for a port.
bool hosts_overlap(std::string_view first, std::string_view second);

/// What the limits for each address count a peer under: its IPv4 address, however that is written, or its
/// IPv6 network of 64 bits, since one machine can use all of that. Other text stands for itself.
std::string machine_of(std::string_view address);

}  // namespace tickferry::detail
