// What is the same on every system with Berkeley sockets.
#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "platform/native_sockets.hpp"

#ifdef SO_ATTACH_FILTER
#include <linux/filter.h>
#endif

namespace tickferry::detail::platform {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressList look_up(const std::string& host, std::uint16_t port) {
  start_sockets();
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error{lookup_failure(error)};
  }
  return {found, freeaddrinfo};
}

/// A name with both kinds of address, such as "localhost", means its IPv4 one first.
std::vector<const addrinfo*> in_order(const AddressList& list) {
  std::vector<const addrinfo*> addresses;
  for (const addrinfo* each = list.get(); each != nullptr; each = each->ai_next) addresses.push_back(each);
  std::stable_partition(addresses.begin(), addresses.end(),
                        [](const addrinfo* each) { return each->ai_family == AF_INET; });
  return addresses;
}

std::error_code wait_until_connected(NativeSocket socket, std::chrono::steady_clock::time_point deadline) {
  Watch watch{.descriptor = socket, .for_writing = true};
  while (!watch.ready) {
    if (std::chrono::steady_clock::now() >= deadline) return make_error_code(std::errc::timed_out);
    wait_for_any({&watch, 1}, deadline);
  }
  int error = 0;
  socklen_t size = sizeof error;
  if (getsockopt(socket, SOL_SOCKET, SO_ERROR, reinterpret_cast<char*>(&error), &size) != 0)
    return last_socket_error();
  return {error, std::system_category()};
}

}  // namespace

Descriptor listen_on(const std::string& host, std::uint16_t port) {
  const AddressList list = look_up(host, port);
  const addrinfo* chosen = in_order(list).at(0);
  Descriptor listener = open_socket(chosen->ai_family, SOCK_STREAM);
  if (chosen->ai_family == AF_INET6)
    set_option(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);  // [::] is for all
  if (!listener || !claim_port(listener.get()) ||
      bind(listener.get(), chosen->ai_addr, static_cast<socklen_t>(chosen->ai_addrlen)) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw std::system_error{last_socket_error()};
  }
  return listener;
}

Descriptor connect_to(const std::string& host, std::uint16_t port,
                      std::chrono::steady_clock::time_point deadline) {
  const AddressList list = look_up(host, port);
  std::error_code error = make_error_code(std::errc::host_unreachable);
  for (const addrinfo* each : in_order(list)) {
    Descriptor connection = open_socket(each->ai_family, SOCK_STREAM);
    if (connection && connect(connection.get(), each->ai_addr, static_cast<socklen_t>(each->ai_addrlen)) == 0)
      return connection;
    error = last_socket_error();
    if (is_in_progress(error)) error = wait_until_connected(connection.get(), deadline);
    if (!error) return connection;
  }
  throw std::runtime_error{error == std::errc::timed_out ? "Connection timed out" : error.message()};
}

void send_promptly(NativeSocket socket) noexcept {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
#ifdef TCP_NOTSENT_LOWAT
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 64 << 10);
#endif
}

#ifdef SO_ATTACH_FILTER
bool drop_datagrams_outside(NativeSocket socket, std::uint16_t least, std::uint16_t most) {
  constexpr std::uint32_t udp_header = 8;
  std::array<sock_filter, 5> steps{{{BPF_LD | BPF_LEN, 0, 0, 0},
                                    {BPF_JMP | BPF_JGE, 0, 2, udp_header + least},
                                    {BPF_JMP | BPF_JGT, 1, 0, udp_header + most},
                                    {BPF_RET, 0, 0, UINT32_MAX},  // bytes to keep
                                    {BPF_RET, 0, 0, 0}}};
  const sock_fprog program{steps.size(), steps.data()};
  return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}
#else
bool drop_datagrams_outside(NativeSocket /*socket*/, std::uint16_t /*least*/, std::uint16_t /*most*/) {
  return false;
}
#endif

std::uint16_t local_port(NativeSocket socket) {
  sockaddr_in6 address{};  // an IPv4 address has its port in the same place
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

void wait_for_any(std::span<Watch> watches, std::chrono::steady_clock::time_point deadline) {
  using std::chrono::milliseconds;
  std::vector<pollfd> polled;
  polled.reserve(watches.size());
  for (const Watch& watch : watches) {
    polled.push_back({watch.descriptor, static_cast<short>(watch.for_writing ? POLLOUT : POLLIN), 0});
  }
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  poll_sockets(polled, static_cast<int>(std::clamp<milliseconds::rep>(left.count(), 0, 3'600'000)));
  for (std::size_t index = 0; index < watches.size(); ++index)
    watches[index].ready = polled[index].revents != 0;
}

}  // namespace tickferry::detail::platform
