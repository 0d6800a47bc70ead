#include "platform/native_sockets.hpp"  // before mswsock.h

#include <mswsock.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "platform/udp_socket.hpp"

namespace tickferry::detail::platform {
namespace {

/// Room for a datagram's own address, in both of its forms.
struct Ancillary {
  alignas(WSACMSGHDR) std::array<char, 128> bytes{};

  [[nodiscard]] WSABUF all() { return {static_cast<ULONG>(bytes.size()), bytes.data()}; }
  template <class Value>
  WSABUF holding(int level, int type, const Value& value) {
    auto* const header = reinterpret_cast<WSACMSGHDR*>(bytes.data());
    *header = {WSA_CMSG_LEN(sizeof value), level, type};
    std::memcpy(WSA_CMSG_DATA(header), &value, sizeof value);
    return {static_cast<ULONG>(WSA_CMSG_SPACE(sizeof value)), bytes.data()};
  }
};

constexpr std::size_t ipv6_host = offsetof(sockaddr_in6, sin6_addr);

/// In an IPv6 address, an IPv4 one stands last.
std::size_t ipv4_host_in(const SocketAddress& address) {
  return address.is_ipv6() ? ipv6_host + 12 : offsetof(sockaddr_in, sin_addr);
}

void read_destination(WSAMSG& message, SocketAddress& local) {
  for (WSACMSGHDR* each = WSA_CMSG_FIRSTHDR(&message); each != nullptr;
       each = WSA_CMSG_NXTHDR(&message, each)) {
    if (each->cmsg_level == IPPROTO_IPV6 && each->cmsg_type == IPV6_PKTINFO)
      std::memcpy(&local.bytes[ipv6_host], WSA_CMSG_DATA(each), sizeof(in6_addr));
    if (each->cmsg_level != IPPROTO_IP || each->cmsg_type != IP_PKTINFO) continue;
    std::memcpy(&local.bytes[ipv4_host_in(local)], WSA_CMSG_DATA(each), sizeof(in_addr));
    if (local.is_ipv6()) local.bytes[ipv6_host + 10] = local.bytes[ipv6_host + 11] = 0xff;
  }
}

WSABUF name_source(Ancillary& ancillary, const SocketAddress& local) {
  if (local.is_native_ipv6()) {
    IN6_PKTINFO source{};
    std::memcpy(&source.ipi6_addr, &local.bytes[ipv6_host], sizeof(in6_addr));
    return ancillary.holding(IPPROTO_IPV6, IPV6_PKTINFO, source);
  }
  IN_PKTINFO source{};
  std::memcpy(&source.ipi_addr, &local.bytes[ipv4_host_in(local)], sizeof(in_addr));
  return ancillary.holding(IPPROTO_IP, IP_PKTINFO, source);
}

LPFN_WSARECVMSG receiver_of(NativeSocket socket) {
  GUID name = WSAID_WSARECVMSG;
  LPFN_WSARECVMSG function = nullptr;
  DWORD size = 0;
  WSAIoctl(socket, SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name, static_cast<void*>(&function),
           sizeof function, &size, nullptr, nullptr);
  return function;
}

}  // namespace

void UdpSocket::ask_for_destinations() const noexcept {
  set_option(get(), IPPROTO_IP, IP_PKTINFO, 1);
  if (address_.is_ipv6()) set_option(get(), IPPROTO_IPV6, IPV6_PKTINFO, 1);
}

const bool UdpSocket::tells_waits = false;

void UdpSocket::ask_for_arrival_times() const noexcept {}

std::size_t UdpSocket::receive(std::span<Incoming, most_at_once> into) const {
  static const LPFN_WSARECVMSG receive_message = receiver_of(get());
  std::size_t count = 0;
  for (; count < into.size() && receive_message != nullptr; ++count) {
    Incoming& next = into[count];
    next.path = {address_, {}};
    WSABUF place{static_cast<ULONG>(next.bytes.size()), reinterpret_cast<char*>(next.bytes.data())};
    Ancillary ancillary;
    WSAMSG message{reinterpret_cast<sockaddr*>(next.path.remote.bytes.data()),
                   sizeof(SocketAddress::bytes),
                   &place,
                   1,
                   ancillary.all(),
                   0};
    DWORD size = 0;
    if (receive_message(get(), &message, &size, nullptr, nullptr) != 0) break;
    next.size = size;
    next.path.remote.size = address_.size;
    if (has_many_addresses_) read_destination(message, next.path.local);
  }
  return count;
}

void UdpSocket::send(const Path& path, std::span<const std::uint8_t> datagrams,
                     std::size_t each) const noexcept {
  SocketAddress remote = path.remote;
  Ancillary ancillary;
  WSABUF place{};
  WSAMSG message{reinterpret_cast<sockaddr*>(remote.bytes.data()),
                 static_cast<INT>(remote.size),
                 &place,
                 1,
                 has_many_addresses_ ? name_source(ancillary, path.local) : WSABUF{},
                 0};
  for (; !datagrams.empty(); datagrams = datagrams.subspan(place.len)) {
    place = {static_cast<ULONG>(std::min(each, datagrams.size())),
             const_cast<char*>(reinterpret_cast<const char*>(datagrams.data()))};
    // Wine refuses a send while another thread's is under way.
    DWORD sent = 0;
    for (int tries = 0; tries < 4 && WSASendMsg(get(), &message, 0, &sent, nullptr, nullptr) != 0 &&
                        WSAGetLastError() == WSAEWOULDBLOCK;
         ++tries)
      SwitchToThread();
  }
}

}  // namespace tickferry::detail::platform
