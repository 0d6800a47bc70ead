#pragma once
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "net/crowd.hpp"
#include "net/driver.hpp"
#include "net/quic/credentials.hpp"
#include "net/quic/link.hpp"
#include "net/token/gate.hpp"

namespace tickferry::detail::quic {

/// A listener. It decides on the hub's reader whether a first packet gets any memory, and its links offer
/// themselves to the accept queue once they have a handshake and a token.
class Door {
 public:
  /// With so many handshakes from addresses that may be forged, the next must first prove theirs.
  static constexpr std::size_t most_unverified = 32;
  static constexpr std::size_t most_half_open = 4096;

  /// Throws std::runtime_error if the port or a file cannot be used.
  Door(const ListenRequest& request, const TransportDriver::Logger& log);
  Door(const Door&) = delete;
  Door& operator=(const Door&) = delete;
  ~Door() { hub_->stop(); }

  [[nodiscard]] std::uint16_t port() const { return platform::local_port(socket_->get()); }
  void wind_down() { hub_->wind_down(); }

 private:
  class Caller;

  void greet(const UdpSocket::Incoming& datagram, TimePoint now);
  void offer_versions(const UdpSocket::Incoming& datagram) const;
  void ask_for_proof(const Path& path, const ngtcp2_pkt_hd& header, TimePoint now) const;
  void turn_away(const Path& path, const ngtcp2_pkt_hd& header, std::uint64_t code,
                 std::string_view why) const;
  /// False if there is none, and nobody gives way.
  bool take_place(const std::shared_ptr<Link>& link, const std::string& address);
  void leave_place(const std::shared_ptr<Link>& link, bool verified);

  const TransportDriver::Logger log_;
  const std::shared_ptr<AcceptQueue> queue_;
  const std::shared_ptr<TokenGate> gate_;
  const LinkSettings settings_;
  ServerCredentials credentials_;  // the worker's
  std::array<std::uint8_t, 32> retry_secret_{};
  const std::shared_ptr<UdpSocket> socket_;
  const std::shared_ptr<Hub> hub_;
  std::uint32_t callers_ = 0;  // the reader's
  std::atomic<std::size_t> unverified_{0};
  std::mutex mutex_;
  Crowd<std::shared_ptr<Link>, std::string> half_open_;
};

}  // namespace tickferry::detail::quic
