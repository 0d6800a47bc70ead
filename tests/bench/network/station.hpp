#pragma once
// One interface to the libraries that play over real sockets, so that a suite does the same to each.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tickferry/identity.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::bench {

/// A server, or some clients, on 127.0.0.1. A client's peers are numbered by its calls, and a server's by
/// their first packets. Every call throws if a packet is refused or a peer is lost. The thread that made it.
class Station {
 public:
  /// Channel 0 goes before this one.
  static constexpr std::uint8_t download_channel = 1;

  struct Setup {
    Identity identity;  // the server's
    std::function<void(std::size_t peer, std::uint8_t channel, ByteView packet)> on_packet;
    std::size_t loops = 1;
    std::size_t rate = 0;  // bytes a second for each peer, for a library that must be told. 0: its default
  };

  virtual ~Station() = default;

  /// Returns the port.
  virtual std::uint16_t listen() = 0;
  virtual void connect(std::uint16_t port) = 0;
  /// It may wait for flush().
  virtual void send(std::size_t peer, ByteView packet, SendOptions options) = 0;
  /// False while enough of a download waits to keep the link busy.
  [[nodiscard]] virtual bool wants_download(std::size_t peer) = 0;
  virtual void flush() = 0;
  virtual void drain() = 0;
};

/// Those of `designs` that this build has. GameNetworkingSockets is optional.
std::vector<std::string> built_of(std::vector<std::string> designs);
/// `tickferry` is QUIC, `tickferry_enet` is ENet, and any name that begins with `gns` is that library.
std::unique_ptr<Station> make_station(const std::string& design, Station::Setup setup);

}  // namespace tickferry::bench
