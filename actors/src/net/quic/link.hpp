#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/actor_transport.hpp"
#include "net/quic/hub.hpp"
#include "net/quic/line.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail::quic {

/// What the links of a listener, or one client's, have in common.
struct LinkSettings {
  LinkSettings(Format format, const Limits& limits, std::optional<Duration> its_timeout,
               const LinkSimulation& simulate);

  NamedLimit max_frame;
  NamedLimit max_stranger_frame;
  NamedLimit max_stranger_unfinished;
  Duration timeout;
  LinkSimulation simulation;
};

/// One connection, between its hub and its inlet. Any thread.
///
/// Its work is done in turns: by its connection's actor while that is established and open, and otherwise by
/// the hub's worker. No lock that a send needs is held while the inlet may wake the host.
class Link : public std::enable_shared_from_this<Link>, private Peer::Network {
 public:
  Link(std::shared_ptr<Hub> hub, Side side, const LinkSettings& settings, std::uint32_t number);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() override;

  // For the hub.
  /// Fetches the memory that receive() touches.
  void expect_datagram() const noexcept {
    prefetch(counts(), cache_line_size);
    prefetch(&working_set);
    prefetch(&inbox_mutex_, 2 * cache_line_size);
  }
  void receive(const UdpSocket::Incoming& datagram, TimePoint now);
  /// Asks for a turn.
  void wake();
  void wind_down() { close({Cause::shutdown}, false); }
  [[nodiscard]] bool is_delivering();
  /// The last call, once the hub's threads are gone.
  void drop();
  Hub::Place place;
  WorkingSet& working_set;

  /// A turn.
  void work(bool by_hub);

  // For its transport; see ActorTransport.
  void start(std::shared_ptr<ActorInlet> inlet);
  void take(ByteView frame, const ActorTransport::Sending& how);
  void set_priority(std::uint8_t channel, int priority);
  void redirect(const std::string& url, const std::string& token);
  [[nodiscard]] bool is_ready_to_close();
  /// Delivers what it holds, or in a hurry only a last word, and then tells the peer why. The first reason
  /// counts.
  void close(const CloseReason& reason, bool in_a_hurry);
  /// Ends it at the next turn, with that for its own reason.
  void refuse(CloseReason reason, Farewell farewell);
  /// Another link takes its place, so the inlet hears only of its receipts from now on, and of frames that it
  /// loses.
  void retire_for(Link& next);

 protected:
  /// What a turn has found, for the side that the link is on.
  struct News {
    bool heard = false;
    bool established = false;
    bool ended = false;
    bool needs_retry = false;
    std::optional<std::string> token{};
    std::optional<Receiver::Redirect> redirect{};  // once all the frames before it are delivered
    bool confirmed = false;                        // the peer is known to have finished the handshake too
  };
  struct Start {
    Peer::Setup setup;
    std::shared_ptr<UdpSocket> socket;
  };

  // In a turn, under no lock that a send needs. What they throw ends the link.
  /// On the hub's worker, until the peer has been heard: a handshake to begin, in place of any other.
  virtual std::optional<Start> next_start(TimePoint now) = 0;
  /// Returns when it wants another turn.
  virtual TimePoint follow(const News& news, TimePoint now) = 0;

  /// Before its first turn.
  void send_token(std::string_view token) { sender_.add_message(Message::token, bytes_of(token)); }
  void use_socket(std::shared_ptr<UdpSocket> socket);

  const std::shared_ptr<Hub> hub_;
  const LinkSettings settings_;

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Closing {
    CloseReason reason;
    Farewell farewell;
    TimePoint deadline;
  };
  /// What a turn tells the inlet at its end.
  struct Outcome {
    TimePoint due = never;
    std::vector<Sender::Verdict> verdicts{};
    bool writable = false;
    std::optional<CloseReason> end{};
    bool finished = false;  // with the network
  };

  void transmit(const Path& path, ByteView datagrams, std::size_t each) override;
  void add_route(Route route) override { hub_->add_route(*this, route); }
  void remove_route(Route route) override { hub_->remove_route(*this, route); }

  /// Where std::make_shared() keeps them.
  [[nodiscard]] const void* counts() const noexcept {
    return reinterpret_cast<const char*>(this) - sizeof(void*);
  }
  void note_working_set() noexcept;
  void ask_for_turn(bool even_if_asked);
  void begin_closing(CloseReason reason, Farewell farewell, TimePoint deadline);
  TimePoint read(ActorInlet* inlet, bool by_hub);
  News take_in(ActorInlet* inlet, std::optional<Start> start);
  void deliver(ActorInlet& inlet);
  Outcome write(ActorInlet* inlet);
  /// Gives the peer its receipts and its credit, or closes it if it holds too much.
  void answer(bool is_taking);
  /// As HeldBytes::charge().
  bool charge() noexcept;
  /// Sends what may go, and the close once that is due. Returns when to call it again.
  TimePoint send();
  void report(ActorInlet& inlet, Outcome& outcome);
  void report_backlog(ActorInlet& inlet);
  void conclude(const Outcome& outcome, ActorInlet* inlet);

  // Held for a whole turn, and taken first.
  std::mutex turn_mutex_;
  std::vector<Datagram> in_hand_;
  Inbound undelivered_;
  std::size_t delivered_ = 0;  // of its frames
  std::vector<std::uint64_t> receipts_due_;
  bool heard_ = false;

  std::mutex mutex_;
  TimePoint now_{};  // only a turn writes it
  Line line_;
  Sender sender_;
  Receiver receiver_;
  std::unique_ptr<Peer> peer_;
  std::optional<Closing> closing_;
  std::optional<CloseReason> end_;
  ActorInlet* reports_to_ = nullptr;  // `inlet_`, until it retires or has told of its end
  std::size_t backlog_reported_ = 0;
  std::size_t charged_ = 0;
  bool is_stranger_;
  bool owes_writable_ = false;
  bool retired_ = false;
  std::uint8_t turns_taken_ = 0;
  Lookahead lookahead_;

  // Taken last, and only for a moment, so that the reader never waits for a turn.
  std::mutex inbox_mutex_;
  std::vector<Datagram> inbox_;
  std::size_t inbox_room_ = 4;  // it grows with the trust in the peer; any more datagrams are lost
  std::shared_ptr<ActorInlet> inlet_;
  Hub::Rank rank_ = Hub::Rank::newcomer;
  bool leaves_actor_ = false;
  bool turn_asked_ = false;
};

}  // namespace tickferry::detail::quic
