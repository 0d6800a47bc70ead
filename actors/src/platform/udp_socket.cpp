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

std::string SocketAddress::text() const {
  const auto four = native_of<sockaddr_in>(*this);
  const auto six = native_of<sockaddr_in6>(*this);
  const std::string port = ":" + std::to_string(ntohs(four.sin_port));
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (is_native_ipv6()) {
    inet_ntop(AF_INET6, &six.sin6_addr, host.data(), host.size());
    return "[" + std::string{host.data()} + "]" + port;
  }
  inet_ntop(AF_INET, is_ipv6() ? static_cast<const void*>(&six.sin6_addr.s6_addr[12]) : &four.sin_addr,
            host.data(), host.size());
  return host.data() + port;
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
  if (bind(get(), reinterpret_cast<const sockaddr*>(address.bytes.data()),
           static_cast<socklen_t>(address.size)) != 0)
    throw std::system_error{last_socket_error()};
}

}  // namespace tickferry::detail::platform
