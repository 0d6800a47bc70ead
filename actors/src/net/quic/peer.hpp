#pragma once
#include <ngtcp2/ngtcp2.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/quic/ack_patience.hpp"
#include "net/quic/ngtcp2/heap.hpp"
#include "net/quic/rate_controller.hpp"
#include "net/quic/receiver.hpp"
#include "net/quic/sender.hpp"
#include "platform/udp_socket.hpp"

namespace tickferry::detail::quic {

using platform::Path;
class TlsSession;

/// What this end's connection ids hold.
using Route = std::uint64_t;

/// What a server knows from a client's first packet.
struct Greeting {
  ngtcp2_pkt_hd header;
  ngtcp2_cid first_id;  // that the client called, before any retry
  Bytes retry_token{};  // if it has shown a good one
};

/// What a close tells the peer.
struct Farewell {
  std::uint64_t code = 0;
  std::string text{};
};

/// One end of a QUIC connection: ngtcp2's state, between a Sender and a Receiver. It is given datagrams and
/// the time, and has no thread, lock, clock or socket. What goes wrong ends it. One thread at a time.
class Peer {
 public:
  class Network {
   public:
    virtual ~Network() = default;
    /// As UdpSocket::send().
    virtual void transmit(const Path& path, ByteView datagrams, std::size_t each) = 0;
    virtual void add_route(Route route) = 0;
    virtual void remove_route(Route route) = 0;
  };
  struct Setup {
    std::unique_ptr<TlsSession> tls;
    Path path;
    Duration timeout;
    std::optional<Greeting> greeting{};  // none for a client
  };

  /// Throws std::bad_alloc.
  Peer(Network& network, Sender& sender, Receiver& receiver, Setup setup, TimePoint now);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  void receive(const Path& path, ByteView datagram, TimePoint arrival);
  /// Does what is due, and sends what may go. Returns when to call it again.
  TimePoint send(TimePoint now);
  /// All that has come has been taken, so the peer may send as much again, and `more`.
  void give_credit(std::size_t more = 0);
  /// Now, whatever is unsent.
  void close(CloseReason reason, const Farewell& farewell, TimePoint now);

  [[nodiscard]] bool has_heard() const noexcept { return heard_ != TimePoint{}; }
  [[nodiscard]] bool is_established() const noexcept { return established_; }
  /// Whether the peer too is known to be, and so can read a farewell.
  [[nodiscard]] bool is_confirmed() const noexcept { return confirmed_; }
  /// Whether it has ended because it would keep a part of a hello only for an address that is proved.
  [[nodiscard]] bool needs_retry() const noexcept { return needs_retry_; }
  [[nodiscard]] const std::optional<CloseReason>& end() const noexcept { return end_; }

  [[nodiscard]] TimePoint heard() const noexcept { return heard_; }
  [[nodiscard]] Duration rtt() const noexcept { return rtt_; }
  [[nodiscard]] const RateController& controller() const noexcept { return controller_; }
  /// What ngtcp2 has allocated, which includes data that has come out of order.
  [[nodiscard]] std::size_t memory() const noexcept { return heap_.size(); }
  void add_to(WorkingSet& set) const noexcept;

 private:
  friend struct Callbacks;
  /// A close is said again, since nothing acknowledges it.
  struct LastWord {
    Path path;
    Bytes packet;
    TimePoint said;
    TimePoint answered;  // apart from `said`, or a peer that goes on sending would put the end off for ever
    Duration interval;
    int repeats_left;
    TimePoint kept_until;  // to answer a client at a new address, which may send only its keep-alives
  };

  void advance(TimePoint now) noexcept { now_ = std::max(now_, now); }
  [[nodiscard]] ngtcp2_tstamp stamp() const noexcept;
  [[nodiscard]] std::size_t in_flight() const noexcept;
  void begin_traffic();
  void open_streams();
  /// Hides the acknowledgement that is owed from ngtcp2, if it may wait. Returns until when.
  TimePoint hold_ack();
  void release_ack(bool at_once) noexcept;
  void offer_patience(std::optional<Duration> offer);
  /// These are false if they have stopped early, so that others have a turn.
  bool write_all();
  bool write_burst();
  ngtcp2_ssize write_packet(ngtcp2_path& path, std::uint8_t* packet, std::size_t flying);
  TimePoint repeat_last_word();
  void fail(int error);
  void finish(CloseReason reason, const ngtcp2_ccerr* told);

  Network& network_;
  Sender& sender_;
  Receiver& receiver_;
  const bool is_server_;
  const Duration timeout_;
  std::unique_ptr<TlsSession> tls_;  // until the handshake is done
  Heap heap_;
  ngtcp2_conn* conn_ = nullptr;  // until the end
  RateController controller_;
  AckPatience patience_;
  Duration peers_ack_delay_{};               // its own limit, for when it has no offer
  std::optional<ngtcp2_tstamp> held_since_;  // only within send()
  bool offer_unsent_ = false;
  TimePoint now_;  // ngtcp2's time must not go back
  TimePoint heard_{};
  TimePoint last_data_{};
  Duration rtt_{};
  Duration keep_alive_ = forever;
  std::vector<std::size_t> uncredited_;  // for each of the peer's streams
  bool established_ = false;
  bool confirmed_ = false;
  bool needs_retry_ = false;
  std::optional<CloseReason> fault_;  // of a callback, until ngtcp2 has returned
  std::optional<CloseReason> end_;
  std::unique_ptr<LastWord> last_word_;
};

/// For ngtcp2, which only reads through it.
ngtcp2_path view_of(const Path& path) noexcept;
void fill_randomly(void* bytes, std::size_t size) noexcept;
ngtcp2_cid random_id() noexcept;

}  // namespace tickferry::detail::quic
