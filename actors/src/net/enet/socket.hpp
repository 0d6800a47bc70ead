#pragma once
#include <enet/enet.h>

#include <memory>
#include <string>

#include "net/udp.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::detail::enet {

struct CloseSocket {
  void operator()(ENetHost* host) const noexcept;
};
using SocketPtr = std::unique_ptr<ENetHost, CloseSocket>;

/// Throws as EnetHost::listen(). Unless it `listens`, it ignores calls.
SocketPtr open_socket(Ipv4Address address, const EnetOptions& options, bool listens);

inline ENetAddress to_enet(Ipv4Address address) { return {address.host, address.port}; }
inline std::string text_of(const ENetAddress& address) {
  return Ipv4Address{address.host, address.port}.text();
}

}  // namespace tickferry::detail::enet
