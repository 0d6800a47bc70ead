#pragma once
#include <enet/enet.h>

#include <memory>
#include <string>

#include "net/udp.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::detail::enet {

inline constexpr std::size_t most_frame_bytes = std::size_t{1} << 30U;

struct Settings : EnetOptions {
  const char* owner = "EnetOptions::";  // what messages put before a setting
  /// Its peers may be any program on ENet. Channels and flags are then as given from the first frame on, and
  /// the number in a disconnect is not ours to give or read.
  bool plain = false;
};

struct CloseSocket {
  void operator()(ENetHost* host) const noexcept;
};
using SocketPtr = std::unique_ptr<ENetHost, CloseSocket>;

/// Throws as EnetHost::listen(). Unless it `listens`, it ignores calls.
SocketPtr open_socket(Ipv4Address address, const Settings& options, bool listens);

inline ENetAddress to_enet(Ipv4Address address) { return {address.host, address.port}; }
inline std::string text_of(const ENetAddress& address) {
  return Ipv4Address{address.host, address.port}.text();
}

}  // namespace tickferry::detail::enet
