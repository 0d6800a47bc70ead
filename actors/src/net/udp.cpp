#include "net/udp.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <stdexcept>

#include "platform/native_sockets.hpp"

namespace tickferry::detail {

std::shared_ptr<platform::UdpSocket> listen_for_datagrams(const Address& address,
                                                          const std::vector<std::string>& numbers) {
  auto chosen = platform::SocketAddress::parse(numbers.front(), address.port);
  // [::] stands for all that the machine has, which may be IPv4 alone.
  if (chosen.is_any() && !platform::open_udp_socket(true))
    chosen = platform::SocketAddress::parse("0.0.0.0", address.port);
  try {
    return std::make_shared<platform::UdpSocket>(chosen, true);
  } catch (const std::system_error& error) {
    throw std::runtime_error{"cannot listen on " + address.text() + ": " + error.code().message()};
  }
}

Ipv4Address Ipv4Address::parse(std::string_view host, std::uint16_t port) {
  Ipv4Address address{.port = port};
  if (inet_pton(AF_INET, std::string{host}.c_str(), &address.host) != 1)
    throw std::invalid_argument{fmt::format("'{}' is not a numeric IPv4 address, such as 127.0.0.1", host)};
  return address;
}

std::string Ipv4Address::text() const {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(host);
  return fmt::format("{}.{}.{}.{}:{}", bytes[0], bytes[1], bytes[2], bytes[3], port);
}

Ipv4Address first_ipv4(const Address& address, const std::vector<std::string>& numbers) {
  for (const std::string& number : numbers) {
    if (kind_of_host(number) == HostKind::ipv4) return Ipv4Address::parse(number, address.port);
  }
  throw std::runtime_error{address.host + " has no IPv4 address, and this transport has no IPv6"};
}

platform::Descriptor bind_udp(Ipv4Address address, std::size_t buffer) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = address.host;
  local.sin_port = htons(address.port);
  platform::Descriptor socket = platform::open_udp_socket();
  if (!socket || bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0) {
    const std::error_code error = platform::last_socket_error();
    throw std::system_error{error, "cannot use the UDP port " + address.text()};
  }
  const int room = static_cast<int>(buffer);
  for (const int way : {SO_RCVBUF, SO_SNDBUF})
    setsockopt(socket.get(), SOL_SOCKET, way, reinterpret_cast<const char*>(&room), sizeof room);
  return socket;
}

}  // namespace tickferry::detail
