#include "net/raknet/socket.hpp"

#include <utility>

#include "platform/native_sockets.hpp"

namespace tickferry::detail::raknet {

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
