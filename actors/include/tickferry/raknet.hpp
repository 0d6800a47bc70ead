#pragma once
/// @file
/// Connections over RakNet, for Minecraft Bedrock's clients.
/// Link tickferry::raknet, which exists when the library is configured with TICKFERRY_RAKNET_DIR.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "tickferry/transport.hpp"

namespace tickferry {

/// The limits of a RakNetHost. A plain value; set fields by name, because more may be added.
struct RakNetOptions {
  std::size_t max_connections = 256;  ///< 1 to 65535. A further peer is told that the server is full.
  std::size_t accept_queue = 256;     ///< Peers that wait for accept(). A further one is disconnected.
  std::uint8_t protocol = 11;         ///< RakNet's: 11 from Bedrock 1.19.30, and 10 before.
  /// Sending a larger frame closes its connection. A peer's frames meet the runtime's receive limits.
  std::size_t max_frame = std::size_t{20} << 20U;

  /// Kept for a transport until it is opened. One more fails its connection.
  std::size_t early_frames = 1024;
  std::size_t early_bytes = std::size_t{9} << 20U;  ///< The same limit, in bytes.
  /// Sent and not yet acknowledged, for each connection. At this, further frames wait in the runtime.
  std::size_t window_bytes = std::size_t{1} << 20U;

  std::chrono::milliseconds timeout{10'000};       ///< For a peer that acknowledges nothing.
  std::chrono::milliseconds drain_timeout{2'000};  ///< How long the destructor keeps delivering.

  /// The early frames of all peers together. One more fails a connection that is above its even share.
  std::size_t total_waiting_bytes = std::size_t{512} << 20U;

  /// As EnetOptions::admit, on RakNet's update thread.
  std::function<bool(std::string_view address)> admit{};
};

/// One UDP socket that takes RakNet connections, and RakNet's two threads. Any thread.
/// Its transports carry the bedrock format, whose first byte RakNet leaves to the game.
/// They may outlive it, and have then failed.
class RakNetHost {
 public:
  /// Takes connections on a numeric IPv4 `address`; port 0 picks a free one. Throws std::system_error if the
  /// port cannot be used, and std::invalid_argument for a bad address or option.
  static RakNetHost listen(std::string_view address, std::uint16_t port, const RakNetOptions& options = {});

  /// One that was moved from may only be assigned to or destroyed.
  RakNetHost(RakNetHost&& other) noexcept;
  RakNetHost& operator=(RakNetHost&& other) noexcept;
  /// Delivers what was sent, for at most `drain_timeout`, then frees the port and stops the threads.
  ~RakNetHost();

  /// The port in use, which matters when port 0 was asked for.
  [[nodiscard]] std::uint16_t port() const noexcept;

  /// The next peer that has connected, or null. It does not block.
  [[nodiscard]] std::unique_ptr<Transport> accept();

  /// What a client's server list is told, with every one of these fields:
  /// "MCPE;name;protocol;version;players;most players;server id;world;Creative;1;IPv4 port;IPv6 port;0;"
  /// Throws std::invalid_argument above 397 bytes.
  void set_ping_reply(std::string_view text);

 private:
  struct State;
  explicit RakNetHost(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace tickferry
