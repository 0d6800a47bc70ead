#pragma once
#include <BitStream.h>
#include <RakNetSocket2.h>

#include <array>
#include <optional>
#include <ranges>

#include "net/udp.hpp"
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
  std::optional<Received> receive();
  /// What the system does not take is lost, as it might be on the way.
  void send(const Address& to, ByteView datagram) const;

 private:
  platform::Descriptor descriptor_;
  std::array<std::uint8_t, MAXIMUM_MTU_SIZE> buffer_{};
};

/// A message: its kind, and then each field, or each element of one, as RakNet writes that type.
Bytes compose(RakNet::MessageID kind, const auto&... fields) {
  RakNet::BitStream stream;
  const auto write = [&stream]<class Field>(const Field& field) {
    if constexpr (std::ranges::range<Field>) {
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
