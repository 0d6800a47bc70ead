#include "tickferry/detail/address.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "inet_pton.hpp"
#include "text.hpp"

namespace tickferry::detail {
namespace {

/// An IPv6 address. IPv4 is held in its mapped form, ::ffff:a.b.c.d.
using Ip = std::array<std::uint8_t, 16>;

constexpr Ip mapped(std::uint8_t first, std::uint8_t last) {
  return {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, first, 0, 0, last};
}

constexpr Ip any_ipv4 = mapped(0, 0);
constexpr Ip any_ipv6{};
constexpr Ip loopback_ipv4 = mapped(127, 1);
constexpr Ip loopback_ipv6{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
constexpr std::ptrdiff_t ipv4_offset = 12;
constexpr std::ptrdiff_t network_bytes = 8;

/// Reads numbers and "localhost"; it never asks a resolver.
std::optional<Ip> ip_of(std::string_view host) {
  if (host.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string text = settings::lower_case(host);
  if (text == "localhost") return loopback_ipv4;
  Ip ip = any_ipv4;
  if (inet_pton(AF_INET, text.c_str(), ip.data() + ipv4_offset) == 1) return ip;
  if (inet_pton(AF_INET6, text.c_str(), ip.data()) == 1) return ip;
  return std::nullopt;
}

bool is_ipv4(const Ip& ip) { return std::equal(ip.begin(), ip.begin() + ipv4_offset, any_ipv4.begin()); }

bool is_ipv6_host(std::string_view host) {
  const std::size_t zone = host.find('%');
  if (zone != std::string_view::npos && !settings::is_bare_key(host.substr(zone + 1))) return false;
  return host.find(':') != std::string_view::npos && ip_of(host.substr(0, zone));
}

bool is_name_or_ipv4_host(std::string_view host) {
  if (kind_of_host(host) == HostKind::ipv4) return ip_of(host).has_value();
  std::string letters{host};
  std::erase(letters, '.');
  constexpr std::size_t longest_name = 253;
  return host.size() <= longest_name && settings::is_bare_key(letters);
}

}  // namespace

bool hosts_overlap(std::string_view first, std::string_view second) {
  const auto a = ip_of(first);
  const auto b = ip_of(second);
  if (a == any_ipv6 || b == any_ipv6) return true;
  if (!a || !b)
    return a == any_ipv4 || b == any_ipv4 || settings::lower_case(first) == settings::lower_case(second);
  return *a == *b || (is_ipv4(*a) && is_ipv4(*b) && (*a == any_ipv4 || *b == any_ipv4));
}

std::string Address::text() const {
  return (kind_of_host(host) == HostKind::ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

std::optional<Address> parse_address(std::string_view text) {
  Address address{.host = "127.0.0.1"};
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    std::string_view host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    if (!(bracketed ? is_ipv6_host(host) : is_name_or_ipv4_host(host))) return std::nullopt;
    address.host = host;
    text.remove_prefix(colon + 1);
  }
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, address.port);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return address;
}

bool is_loopback(std::string_view host) {
  const auto ip = ip_of(host);
  return ip && (*ip == loopback_ipv6 || (is_ipv4(*ip) && (*ip)[ipv4_offset] == 127));
}

HostKind kind_of_host(std::string_view host) {
  if (host.find(':') != std::string_view::npos) return HostKind::ipv6;
  return host.find_first_not_of("0123456789.") == std::string_view::npos ? HostKind::ipv4 : HostKind::name;
}

std::string machine_of(std::string_view address) {
  const auto parsed = address.find(':') != std::string_view::npos ? parse_address(address) : std::nullopt;
  std::string host = parsed ? parsed->host : std::string{address};
  auto ip = kind_of_host(host) == HostKind::ipv6 ? ip_of(host.substr(0, host.find('%'))) : std::nullopt;
  if (!ip) return host;
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (is_ipv4(*ip)) return inet_ntop(AF_INET, ip->data() + ipv4_offset, text.data(), text.size());
  std::fill(ip->begin() + network_bytes, ip->end(), 0);
  return inet_ntop(AF_INET6, ip->data(), text.data(), text.size());
}

}  // namespace tickferry::detail
