#include "net/enet/socket.hpp"

#include <system_error>

#include "net/host.hpp"

namespace tickferry::detail::enet {
namespace {

// With its IP and UDP headers it has 1280 bytes, which every tunnel that can carry IPv6 passes whole.
constexpr enet_uint32 largest_datagram = 1252;

void check(const Settings& options) {
  const char* const owner = options.owner;
  check_host_options(owner, options, ENET_PROTOCOL_MAXIMUM_PEER_ID, most_frame_bytes);
  check_option(owner, "channels", options.channels, 1, max_channels);
  check_option(owner, "window_frames", options.window_frames, 1, most_frame_bytes);
  check_option(owner, "socket_buffer", options.socket_buffer, 1, most_frame_bytes);
}

}  // namespace

void CloseSocket::operator()(ENetHost* host) const noexcept {
  enet_host_destroy(host);
  enet_deinitialize();
}

SocketPtr open_socket(Ipv4Address address, const Settings& options, bool listens) {
  check(options);
  platform::Descriptor socket = bind_udp(address, options.socket_buffer);
  // Half-open and departing peers have slots too, beyond those of `max_connections`.
  const std::size_t slots = listens ? std::size_t{ENET_PROTOCOL_MAXIMUM_PEER_ID} : options.max_connections;
  SocketPtr host{enet_initialize() == 0 ? enet_host_create(nullptr, slots, options.channels, 0, 0) : nullptr};
  if (!host) throw std::system_error{platform::last_socket_error(), "cannot start ENet"};
  // A child process would inherit ENet's own socket and keep its port, so that one never gets a port.
  enet_socket_destroy(std::exchange(host->socket, socket.release()));
  host->address = {address.host, platform::local_port(host->socket)};
  if (!listens) host->duplicatePeers = 0;  // peers allowed from each address
  host->mtu = largest_datagram;
  for (std::size_t slot = 0; slot < slots; ++slot) host->peers[slot].mtu = largest_datagram;
  host->maximumPacketSize = options.max_frame;
  // Frames that wait for an earlier one must leave room for it, on every channel at once.
  host->maximumWaitingData = options.channels * (options.max_frame + 2 * options.window_bytes);
  return host;
}

}  // namespace tickferry::detail::enet
