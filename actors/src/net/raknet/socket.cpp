#include "net/raknet/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <stdexcept>

#include "platform/native_sockets.hpp"

namespace tickferry::detail::raknet {

Socket::Socket(const std::string& address, std::uint16_t port) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_port = htons(port);
  if (inet_pton(AF_INET, address.c_str(), &local.sin_addr) != 1) {
    throw std::invalid_argument{"'" + address + "' is not a numeric IPv4 address, such as 127.0.0.1"};
  }
  if (!descriptor_ || bind(get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0) {
    const std::error_code error = platform::last_socket_error();
    throw std::system_error{error, fmt::format("cannot use the UDP port {}:{}", address, port)};
  }
  const int room = 8 << 20;  // the system may grant less
  for (const int way : {SO_RCVBUF, SO_SNDBUF}) setsockopt(get(), SOL_SOCKET, way, &room, sizeof room);
}

std::optional<Socket::Received> Socket::receive() {
  Received received;
  socklen_t address_size = sizeof received.from.address.addr4;
  const ssize_t size = recvfrom(get(), buffer_.data(), buffer_.size(), MSG_TRUNC,
                                reinterpret_cast<sockaddr*>(&received.from.address.addr4), &address_size);
  if (size < 0) return std::nullopt;
  if (std::cmp_less_equal(size, buffer_.size()))
    received.bytes = ByteView{buffer_}.first(static_cast<std::size_t>(size));
  return received;
}

void Socket::send(const Address& to, ByteView datagram) const {
  sendto(get(), datagram.data(), datagram.size(), 0, reinterpret_cast<const sockaddr*>(&to.address.addr4),
         sizeof to.address.addr4);
}

}  // namespace tickferry::detail::raknet
