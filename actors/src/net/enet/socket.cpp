#include "net/enet/socket.hpp"

#include <array>
#include <stdexcept>
#include <system_error>

#include "net/peer_channel.hpp"
#include "platform/sockets.hpp"

namespace tickferry::detail::enet {
namespace {

// With its IP and UDP headers it has 1280 bytes, which every tunnel that can carry IPv6 passes whole.
constexpr enet_uint32 largest_datagram = 1252;

void check(const EnetOptions& options) {
  constexpr std::int64_t gibibyte = std::int64_t{1} << 30U;
  constexpr std::int64_t hour_in_ms = 3'600'000;
  check_option("EnetOptions::max_connections", options.max_connections, 1, ENET_PROTOCOL_MAXIMUM_PEER_ID);
  check_option("EnetOptions::channels", options.channels, 1, max_channels);
  check_option("EnetOptions::max_frame", options.max_frame, 1, gibibyte);
  check_option("EnetOptions::window_frames", options.window_frames, 1, gibibyte);
  check_option("EnetOptions::window_bytes", options.window_bytes, 1, gibibyte);
  check_option("EnetOptions::socket_buffer", options.socket_buffer, 1, gibibyte);
  check_option("EnetOptions::timeout", options.timeout.count(), 1, hour_in_ms);
  check_option("EnetOptions::drain_timeout", options.drain_timeout.count(), 0, hour_in_ms);
}

[[noreturn]] void refuse(const ENetAddress& address) {
  const std::error_code error = platform::last_socket_error();
  throw std::system_error{error, "cannot use the UDP port " + text_of(address)};
}

}  // namespace

void CloseSocket::operator()(ENetHost* host) const noexcept {
  enet_host_destroy(host);
  enet_deinitialize();
}

SocketPtr open_socket(const ENetAddress& address, const EnetOptions& options, Callers callers) {
  check(options);
  if (enet_initialize() != 0) refuse(address);
  // Half-open and departing peers have slots too, beyond those of `max_connections`.
  const std::size_t slots =
      callers == Callers::heard ? std::size_t{ENET_PROTOCOL_MAXIMUM_PEER_ID} : options.max_connections;
  SocketPtr host{enet_host_create(nullptr, slots, options.channels, 0, 0)};
  if (!host) refuse(address);
  // A child process would inherit ENet's own socket and keep its port, so that one never gets a port.
  enet_socket_destroy(host->socket);
  host->socket = ENET_SOCKET_NULL;  // in case the next line throws
  host->socket = platform::open_udp_socket().release();
  if (host->socket == ENET_SOCKET_NULL) refuse(address);
  if (enet_socket_bind(host->socket, &address) != 0) refuse(address);
  if (enet_socket_get_address(host->socket, &host->address) != 0) refuse(address);
  enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, static_cast<int>(options.socket_buffer));
  enet_socket_set_option(host->socket, ENET_SOCKOPT_SNDBUF, static_cast<int>(options.socket_buffer));
  if (callers == Callers::ignored) host->duplicatePeers = 0;  // peers allowed from each address
  host->mtu = largest_datagram;
  for (std::size_t slot = 0; slot < slots; ++slot) host->peers[slot].mtu = largest_datagram;
  host->maximumPacketSize = options.max_frame;
  // Frames that wait for an earlier one must leave room for it, on every channel at once.
  host->maximumWaitingData = options.channels * (options.max_frame + 2 * options.window_bytes);
  return host;
}

ENetAddress parse_address(std::string_view address, std::uint16_t port) {
  const std::string text{address};
  ENetAddress parsed{};
  if (enet_address_set_host_ip(&parsed, text.c_str()) != 0) {
    throw std::invalid_argument{"'" + text + "' is not a numeric IPv4 address, such as 127.0.0.1"};
  }
  parsed.port = port;
  return parsed;
}

std::string text_of(const ENetAddress& address) {
  std::array<char, sizeof "255.255.255.255"> host{};
  enet_address_get_host_ip(&address, host.data(), host.size());
  return fmt::format("{}:{}", host.data(), address.port);
}

}  // namespace tickferry::detail::enet
