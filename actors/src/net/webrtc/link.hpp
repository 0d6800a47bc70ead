#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/actor_transport.hpp"
#include "net/webrtc/hub.hpp"
#include "net/webrtc/peer.hpp"
#include "net/webrtc/stun.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail::webrtc {

/// What an offer has shown.
struct Credentials {
  std::string address{};  // that it came from
  std::shared_ptr<const Claims> claims{};
  std::shared_ptr<const OfferIdentity> identity{};
};

/// One peer, between the hub and its inlet. Any thread.
///
/// Whoever sends a frame also encrypts it and writes to the socket, and that is the connection's actor. What
/// comes in is the hub's, and only its reader makes the inlet's calls that may wake the host.
class Link : public std::enable_shared_from_this<Link> {
 public:
  Link(std::shared_ptr<Hub> hub, std::shared_ptr<const PeerSettings> settings, const Offer& offer,
       Credentials its_credentials);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { hub_->held.charge(charged_, 0); }

  const std::string ice_name;
  const std::string ice_password;
  const std::string peer_ice_name;
  const std::uint32_t max_message;
  const Credentials credentials;

  // For the hub's reader.
  /// A check has passed. True for the first, after which it needs begin().
  bool note_check(const platform::Path& path, bool nominates);
  [[nodiscard]] bool is_secured() const noexcept { return secured_; }
  /// Whether a player is at that address, which nobody else may then claim.
  [[nodiscard]] bool is_at(const platform::SocketAddress& address);
  [[nodiscard]] std::string address();
  /// Delivers what has come, and does what is due. `alarm` is the time that it was armed for, if that is why.
  void serve(TimePoint alarm = never);
  std::vector<platform::SocketAddress> routes;
  bool is_half_open = true;
  std::atomic<unsigned> postponed{0};  // datagrams that wait for the door's thread

  /// On the reader, which serves it next. During the handshake, which takes long, on the door's thread.
  void receive(const platform::Path& path, ByteView datagram);
  // For the door's thread.
  void begin();
  void follow_handshake();

  /// As those of Peer.
  void close(const CloseReason& reason, bool in_a_hurry);
  void fail(const CloseReason& reason);
  [[nodiscard]] bool is_finished();
  /// The last call, once the hub's threads are gone.
  void drop();

  // For its transport.
  void start(std::shared_ptr<ActorInlet> inlet);
  bool send(std::uint8_t channel, ByteView frame, Reliability reliability);
  void flush();
  void wake();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// These three need the lock.
  void transmit();
  void arm(TimePoint time);
  void report_backlog();
  void deliver(ActorInlet& inlet);

  const std::shared_ptr<Hub> hub_;
  std::atomic<bool> secured_{false};

  // The reader's.
  Fifo<Frame> undelivered_;
  std::size_t undelivered_bytes_ = 0;
  std::size_t charged_ = 0;

  std::mutex mutex_;
  Peer peer_;
  std::optional<platform::Path> path_;
  std::shared_ptr<platform::UdpSocket> socket_;
  std::shared_ptr<ActorInlet> inlet_;
  TimePoint armed_ = never;
  std::size_t backlog_reported_ = 0;
  std::uint64_t sent_bytes_ = 0;
  bool is_unwanted_ = false;  // its transport has closed it
};

std::unique_ptr<Transport> make_transport(std::shared_ptr<Link> link, std::string address);

}  // namespace tickferry::detail::webrtc
