#pragma once
// UDP over IPv4 and IPv6, with none of the system's headers.
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "platform/sockets.hpp"

namespace tickferry::detail::platform {

/// A sockaddr_in or a sockaddr_in6.
struct SocketAddress {
  alignas(std::uint32_t) std::array<std::uint8_t, 28> bytes{};
  std::uint32_t size = 0;

  /// From a number, as the resolver gives it. Throws std::runtime_error.
  static SocketAddress parse(const std::string& host, std::uint16_t port);
  /// Every address of this machine, with any port.
  static SocketAddress any(bool ipv6) { return parse(ipv6 ? "::" : "0.0.0.0", 0); }

  /// Such as "203.0.113.7:5000" or "[2001:db8::7]:5000". IPv4 is written as that, however it has come.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_ipv6() const noexcept { return size == bytes.size(); }
  /// Whether a datagram to it travels as IPv6.
  [[nodiscard]] bool is_native_ipv6() const noexcept;
  [[nodiscard]] bool is_any() const noexcept;
  /// Its 4 or 16 bytes, as a datagram has them.
  [[nodiscard]] std::span<const std::uint8_t> host() const noexcept;
  [[nodiscard]] std::uint16_t port() const noexcept;
  bool operator==(const SocketAddress&) const = default;
  bool operator<(const SocketAddress& other) const noexcept { return bytes < other.bytes; }
};

struct Path {
  SocketAddress local;
  SocketAddress remote;

  /// IP's and UDP's, for each datagram.
  [[nodiscard]] std::size_t header_bytes() const noexcept { return remote.is_native_ipv6() ? 48 : 28; }
  bool operator==(const Path&) const = default;
};

/// It does not block. One thread reads it, and any may send.
class UdpSocket {
 public:
  struct Incoming {
    Path path;
    std::size_t size = 0;
    std::chrono::nanoseconds waited{};  // in the socket, if the system tells
    std::array<std::uint8_t, 1500> bytes{};
  };
  static constexpr std::size_t most_at_once = 32;
  static const bool tells_waits;

  /// A server's socket at [::] takes IPv4 too, and each path says which address of its own was called. A
  /// client's paths all have `address` for that. Throws std::system_error.
  UdpSocket(const SocketAddress& address, bool is_server);

  [[nodiscard]] NativeSocket get() const noexcept { return descriptor_.get(); }
  /// As it was asked for, so its port may be 0.
  [[nodiscard]] const SocketAddress& address() const noexcept { return address_; }
  /// Returns how many of them it has filled.
  std::size_t receive(std::span<Incoming, most_at_once> into) const;
  /// Datagrams of `each` bytes, of which the last may be shorter. What the system does not take is lost.
  void send(const Path& path, std::span<const std::uint8_t> datagrams, std::size_t each) const noexcept;

 private:
  /// Asks the system for the address that each datagram was sent to.
  void ask_for_destinations() const noexcept;
  void ask_for_arrival_times() const noexcept;

  Descriptor descriptor_;
  SocketAddress address_;
  bool has_many_addresses_;
  mutable std::atomic<bool> segments_{true};  // the system cuts one write into datagrams, until it refuses to
};

}  // namespace tickferry::detail::platform
