#include "platform/udp_socket.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "platform/native_sockets.hpp"

namespace tickferry::detail::platform {
namespace {

template <class Native>
Native native_of(const SocketAddress& address) noexcept {
  Native native{};
  std::memcpy(&native, address.bytes.data(), sizeof native);
  return native;
}

}  // namespace

SocketAddress SocketAddress::parse(const std::string& host, std::uint16_t port) {
  start_sockets();
  addrinfo hints{};
  hints.ai_socktype = SOCK_DGRAM;
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
    throw std::runtime_error{lookup_failure(error)};
  SocketAddress address;
  address.size = static_cast<std::uint32_t>(std::min<std::size_t>(found->ai_addrlen, address.bytes.size()));
  std::memcpy(address.bytes.data(), found->ai_addr, address.size);
  freeaddrinfo(found);
  return address;
}

bool SocketAddress::is_native_ipv6() const noexcept {
  const in6_addr host = native_of<sockaddr_in6>(*this).sin6_addr;
  return is_ipv6() && !IN6_IS_ADDR_V4MAPPED(&host);
}

bool SocketAddress::is_any() const noexcept {
  const in6_addr host = native_of<sockaddr_in6>(*this).sin6_addr;
  return is_ipv6() ? IN6_IS_ADDR_UNSPECIFIED(&host) : native_of<sockaddr_in>(*this).sin_addr.s_addr == 0;
}

std::span<const std::uint8_t> SocketAddress::host() const noexcept {
  if (!is_ipv6()) return std::span{bytes}.subspan(offsetof(sockaddr_in, sin_addr), sizeof(in_addr));
  return std::span{bytes}
      .subspan(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr))
      .last(is_native_ipv6() ? sizeof(in6_addr) : sizeof(in_addr));
}

std::uint16_t SocketAddress::port() const noexcept { return ntohs(native_of<sockaddr_in>(*this).sin_port); }

std::string SocketAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> number{};
  inet_ntop(is_native_ipv6() ? AF_INET6 : AF_INET, host().data(), number.data(), number.size());
  return (is_native_ipv6() ? "[" + std::string{number.data()} + "]" : number.data()) + ":" +
         std::to_string(port());
}

UdpSocket::UdpSocket(const SocketAddress& address, bool is_server)
    : descriptor_{open_udp_socket(address.is_ipv6())},
      address_{address},
      has_many_addresses_{is_server && address.is_any()} {
  constexpr int buffer = 8 << 20;
  if (!descriptor_) throw std::system_error{last_socket_error()};
  if (address.is_ipv6()) set_option(get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  set_option(get(), SOL_SOCKET, SO_RCVBUF, buffer);
  set_option(get(), SOL_SOCKET, SO_SNDBUF, buffer);
  if (has_many_addresses_) ask_for_destinations();
  ask_for_arrival_times();
  if (bind(get(), reinterpret_cast<const sockaddr*>(address.bytes.data()),
           static_cast<socklen_t>(address.size)) != 0)
    throw std::system_error{last_socket_error()};
}

}  // namespace tickferry::detail::platform
