#pragma once
#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "net/driver.hpp"
#include "net/quic/credentials.hpp"
#include "net/quic/transport.hpp"

namespace tickferry::detail::quic {

/// A runtime's outgoing connections. They share one socket for IPv4, and one for IPv6. Any thread.
class Dialler : public std::enable_shared_from_this<Dialler> {
 public:
  explicit Dialler(const Limits& limits);

  /// What goes wrong ends the connection.
  std::unique_ptr<Transport> connect(const ConnectRequest& request);
  void wind_down();
  /// The last call, from none of its own threads.
  void stop();

 private:
  class Call;
  /// What stays the same when a connection is redirected.
  struct Terms {
    Expectation expected;
    LinkSettings settings;
    Duration time_to_answer;
    std::weak_ptr<Seat> seat;
  };

  std::shared_ptr<Call> new_call(Terms terms, const Address& server, std::string_view token);
  void follow_redirect(const Terms& terms, const Receiver::Redirect& redirect);
  /// The hub's worker.
  std::shared_ptr<UdpSocket> socket_for(bool ipv6);
  std::shared_ptr<UdpSocket> new_socket(bool ipv6);

  const std::shared_ptr<Hub> hub_;
  std::atomic<std::uint32_t> calls_{0};
  // The hub's worker's.
  ClientCredentials credentials_;
  std::array<std::shared_ptr<UdpSocket>, 2> sockets_;

  std::mutex mutex_;
  std::unique_ptr<Resolver> resolver_ = std::make_unique<Resolver>();  // for redirects, until it winds down
};

}  // namespace tickferry::detail::quic
