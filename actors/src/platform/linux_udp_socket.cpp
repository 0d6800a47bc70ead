#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "platform/native_sockets.hpp"
#include "platform/udp_socket.hpp"

namespace tickferry::detail::platform {
namespace {

/// Room for a datagram's own address, and for its time of arrival or the size of segments.
struct Ancillary {
  alignas(cmsghdr)
      std::array<std::uint8_t, CMSG_SPACE(sizeof(in6_pktinfo)) + CMSG_SPACE(sizeof(timespec))> bytes{};

  template <class Value>
  void add(msghdr& message, int level, int type, const Value& value) {
    auto* const header = reinterpret_cast<cmsghdr*>(&bytes[message.msg_controllen]);
    header->cmsg_len = CMSG_LEN(sizeof value);
    header->cmsg_level = level;
    header->cmsg_type = type;
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
    message.msg_control = bytes.data();
    message.msg_controllen += CMSG_SPACE(sizeof value);
  }
};

constexpr std::size_t ipv4_host = offsetof(sockaddr_in, sin_addr);
constexpr std::size_t ipv6_host = offsetof(sockaddr_in6, sin6_addr);

// Arrivals are stamped by the wall clock, which may have been set since. So a long wait is not believed.
std::chrono::nanoseconds wait_since(const timespec& arrival, std::chrono::system_clock::time_point now) {
  using namespace std::chrono;
  const nanoseconds waited = now.time_since_epoch() - seconds{arrival.tv_sec} - nanoseconds{arrival.tv_nsec};
  return std::clamp<nanoseconds>(waited, {}, milliseconds{10});
}

void read_ancillary(msghdr& message, UdpSocket::Incoming& datagram,
                    std::chrono::system_clock::time_point now) {
  SocketAddress& local = datagram.path.local;
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each)) {
    if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_TIMESTAMPNS) {
      timespec arrival{};
      std::memcpy(&arrival, CMSG_DATA(each), sizeof arrival);
      datagram.waited = wait_since(arrival, now);
    }
    if (each->cmsg_level == IPPROTO_IPV6 && each->cmsg_type == IPV6_PKTINFO)
      std::memcpy(&local.bytes[ipv6_host], CMSG_DATA(each) + offsetof(in6_pktinfo, ipi6_addr),
                  sizeof(in6_addr));
    if (each->cmsg_level == IPPROTO_IP && each->cmsg_type == IP_PKTINFO)
      std::memcpy(&local.bytes[ipv4_host], CMSG_DATA(each) + offsetof(in_pktinfo, ipi_addr), sizeof(in_addr));
  }
}

void name_source(msghdr& message, Ancillary& ancillary, const SocketAddress& local) {
  if (local.is_ipv6()) {
    in6_pktinfo source{};
    std::memcpy(&source.ipi6_addr, &local.bytes[ipv6_host], sizeof(in6_addr));
    return ancillary.add(message, IPPROTO_IPV6, IPV6_PKTINFO, source);
  }
  in_pktinfo source{};
  std::memcpy(&source.ipi_spec_dst, &local.bytes[ipv4_host], sizeof(in_addr));
  ancillary.add(message, IPPROTO_IP, IP_PKTINFO, source);
}

}  // namespace

// Over IPv6 that covers IPv4 too.
void UdpSocket::ask_for_destinations() const noexcept {
  address_.is_ipv6() ? set_option(get(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                     : set_option(get(), IPPROTO_IP, IP_PKTINFO, 1);
}

const bool UdpSocket::tells_waits = true;

void UdpSocket::ask_for_arrival_times() const noexcept { set_option(get(), SOL_SOCKET, SO_TIMESTAMPNS, 1); }

std::size_t UdpSocket::receive(std::span<Incoming, most_at_once> into) const {
  std::array<mmsghdr, most_at_once> messages{};
  std::array<iovec, most_at_once> places{};
  std::array<Ancillary, most_at_once> ancillaries;
  for (std::size_t index = 0; index < most_at_once; ++index) {
    places[index] = {into[index].bytes.data(), into[index].bytes.size()};
    msghdr& message = messages[index].msg_hdr;
    message.msg_name = into[index].path.remote.bytes.data();
    message.msg_namelen = sizeof(SocketAddress::bytes);
    message.msg_iov = &places[index];
    message.msg_iovlen = 1;
    message.msg_control = ancillaries[index].bytes.data();
    message.msg_controllen = sizeof(Ancillary::bytes);
  }
  const auto count =
      static_cast<std::size_t>(std::max(recvmmsg(get(), messages.data(), most_at_once, 0, nullptr), 0));
  const auto now = std::chrono::system_clock::now();
  for (std::size_t index = 0; index < count; ++index) {
    into[index].size = messages[index].msg_len;
    SocketAddress& remote = into[index].path.remote;
    remote.size = std::min<std::uint32_t>(messages[index].msg_hdr.msg_namelen, sizeof remote.bytes);
    std::fill(remote.bytes.begin() + remote.size, remote.bytes.end(), 0);
    into[index].path.local = address_;
    into[index].waited = {};
    read_ancillary(messages[index].msg_hdr, into[index], now);
  }
  return count;
}

void UdpSocket::send(const Path& path, std::span<const std::uint8_t> datagrams,
                     std::size_t each) const noexcept {
  const auto write = [&](std::span<const std::uint8_t> bytes) {
    SocketAddress remote = path.remote;
    iovec place{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
    Ancillary ancillary;
    msghdr message{};
    message.msg_name = remote.bytes.data();
    message.msg_namelen = remote.size;
    message.msg_iov = &place;
    message.msg_iovlen = 1;
    if (has_many_addresses_) name_source(message, ancillary, path.local);
    if (bytes.size() > each) ancillary.add(message, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(each));
    return sendmsg(get(), &message, 0) >= 0;
  };
  if (datagrams.size() > each && segments_.load(std::memory_order_relaxed)) {
    if (write(datagrams) || errno == EAGAIN) return;
    if (errno == EIO) segments_ = false;  // the network's card cannot; other errors may be this path's alone
  }
  for (; !datagrams.empty(); datagrams = datagrams.subspan(std::min(each, datagrams.size())))
    write(datagrams.first(std::min(each, datagrams.size())));
}

}  // namespace tickferry::detail::platform
