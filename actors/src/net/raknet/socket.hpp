#pragma once
#include <BitStream.h>
#include <RakNetSocket2.h>

#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "net/udp.hpp"
#include "platform/native_sockets.hpp"
#include "tickferry/bytes.hpp"

namespace tickferry::detail::raknet {

using Address = RakNet::SystemAddress;

/// A host's UDP socket, which does not block. The I/O thread's.
class Socket {
 public:
  /// Throws as RakNetHost::listen().
  explicit Socket(Ipv4Address address) : descriptor_{bind_udp(address, std::size_t{8} << 20U)} {}

  [[nodiscard]] platform::NativeSocket get() const noexcept { return descriptor_.get(); }

  struct Received {
    Address from;
    ByteView bytes;  // until the next call; empty if it was too large
  };
  std::optional<Received> receive() {
    Received received;
    socklen_t address_size = sizeof received.from.address.addr4;
    const ssize_t size = recvfrom(get(), buffer_.data(), buffer_.size(), MSG_TRUNC,
                                  reinterpret_cast<sockaddr*>(&received.from.address.addr4), &address_size);
    if (size < 0) return std::nullopt;
    if (std::cmp_less_equal(size, buffer_.size()))
      received.bytes = ByteView{buffer_}.first(static_cast<std::size_t>(size));
    return received;
  }
  /// What the system does not take is lost, as it might be on the way.
  void send(const Address& to, ByteView datagram) const {
    sendto(get(), datagram.data(), datagram.size(), 0, reinterpret_cast<const sockaddr*>(&to.address.addr4),
           sizeof to.address.addr4);
  }

 private:
  platform::Descriptor descriptor_;
  std::array<std::uint8_t, MAXIMUM_MTU_SIZE> buffer_{};
};

/// A message: its kind, and then each field, or each element of one, as RakNet writes that type.
Bytes compose(RakNet::MessageID kind, const auto&... fields) {
  RakNet::BitStream stream;
  const auto write = [&stream]<class Field>(const Field& field) {
    if constexpr (requires { std::begin(field); }) {
      for (const auto& element : field) stream.Write(element);
    } else {
      stream.Write(field);
    }
  };
  write(kind);
  (write(fields), ...);
  return {stream.GetData(), stream.GetData() + stream.GetNumberOfBytesUsed()};
}

}  // namespace tickferry::detail::raknet
