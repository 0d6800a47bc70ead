#pragma once
#include <array>
#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "net/accept_queue.hpp"
#include "net/enet/exchange.hpp"
#include "net/enet/link_watch.hpp"
#include "net/enet/loss_meter.hpp"
#include "net/enet/resends.hpp"
#include "net/enet/send_window.hpp"
#include "net/enet/slots.hpp"
#include "net/enet/socket.hpp"
#include "net/enet/unsent_commands.hpp"
#include "tickferry/clock.hpp"

namespace tickferry::detail::enet {

/// The I/O thread's work. Only that thread touches ENet's host and peers.
class IoLoop {
 public:
  static constexpr const char* thread_name = "tf-enet";

  /// Without a `queue` it only makes connections. Throws as EnetHost::listen().
  IoLoop(Ipv4Address address, const Settings& options, std::shared_ptr<AcceptQueue> queue,
         const Clock* clock = nullptr);

  /// Returns after stop() and the drain.
  void run();

  // Any thread.
  void stop() { exchange_->stop(); }
  [[nodiscard]] std::uint16_t port() const noexcept { return host_->address.port; }
  [[nodiscard]] std::unique_ptr<Transport> accept() const { return queue_->take(); }
  [[nodiscard]] std::unique_ptr<Transport> connect(std::string_view address, std::uint16_t port) const;
  /// The same in two steps, between which a name can be looked up.
  [[nodiscard]] std::shared_ptr<Channel> make_channel(const Settings& settings, std::string address) const {
    return std::make_shared<Channel>(settings, std::move(address), *exchange_);
  }
  void connect(std::shared_ptr<Channel> channel, Ipv4Address address) const {
    exchange_->connect(std::move(channel), to_enet(address));
  }

 private:
  using Milliseconds = std::chrono::milliseconds;

  struct Remote {
    std::shared_ptr<Channel> channel;
    ENetPeer* peer = nullptr;
    bool connected = false;
    bool in_line = false;
    bool has_more = false;    // frames that did not fit the window, or a close that waits for those in it
    bool departing = false;   // it has no claim to its place any more
    bool leaving = false;     // ENet is saying goodbye
    enet_uint32 refusal = 0;  // what its call was answered with
    bool abandoned = false;
    std::optional<TimePoint> closed_at;
    std::vector<std::unique_ptr<SendWindow>> windows;  // one for each lane, up to the highest that was used
    std::unique_ptr<UnsentCommands>
        unsent;  // from its first large frame or second lane; its packets point to the windows
    Resends resends;
    LinkWatch link;
    LossMeter loss;
    std::optional<TimePoint> unanswered_since;
    std::size_t waiting_bytes = 0;  // of its frames that ENet cannot deliver yet
    // As they were at the last look.
    enet_uint32 last_receive_time = 0;
    enet_uint32 incoming_total = 0;

    [[nodiscard]] std::size_t unsent_commands() const noexcept { return unsent ? unsent->size() : 0; }
    SendWindow& window(std::size_t lane) {
      while (windows.size() <= lane) windows.push_back(std::make_unique<SendWindow>());
      return *windows[lane];
    }
  };

  /// ENet passes the event to intercept(), and nothing else of ours.
  struct OwnEvent : ENetEvent {
    IoLoop* loop;
  };

  void turn(TimePoint now);
  bool take_requests();
  void put_in_line(Remote& remote);
  void serve_some();
  /// False if ENet was interrupted each time.
  bool take_events();
  void on_event(const ENetEvent& event);
  static int ENET_CALLBACK intercept(ENetHost* host, ENetEvent* event) noexcept;
  /// True if ENet may have it.
  bool on_datagram();
  /// Reports acknowledgements and ends what is overdue. Returns how long ENet's timers can wait.
  Milliseconds look_over_remotes();
  void watch_link(Remote& remote);
  void report_acknowledged(Remote& remote);
  static void report_quality(Remote& remote);
  /// How long it has owed an answer.
  [[nodiscard]] Milliseconds silence_of(Remote& remote) const;
  void drop_largest_waiter();
  /// True if there is a datagram to read.
  bool wait(Milliseconds timeout) const;
  /// Hands its frames, and then its close, to ENet. Returns their bytes.
  std::size_t serve(Remote& remote);
  /// Gives ENet `outgoing_`, and returns how many bytes it may now send.
  std::size_t send_outgoing(Remote& remote);

  // In door.cpp.
  [[nodiscard]] bool is_full() const noexcept {
    return remotes_.size() - departing_.size() >= options_.max_connections;
  }
  [[nodiscard]] bool has_place() const { return !is_full() && !queue_->is_full(); }
  void call(const std::shared_ptr<Channel>& channel, const ENetAddress& address);
  /// True if ENet may answer it.
  bool on_call(const ENetProtocolConnect& call);
  /// The slot that ENet will use next, for which another peer may have to give way. Null if none does.
  ENetPeer* find_slot(const ENetAddress& address);
  /// False if no peer that waits for accept() has to give way to that address.
  bool displace_waiting(const ENetAddress& address);
  void turn_away(Remote& remote, Cause cause);
  Remote& add(const std::shared_ptr<Channel>& channel, ENetPeer& peer);
  void on_connect(ENetPeer& peer);
  /// For a peer that has called. False if it is turned away.
  bool welcome(ENetPeer& peer);
  void notice_close(Remote& remote);
  /// For one that has closed and is still delivering. True if it has to stop, at which it may be gone.
  bool limit_delivery(Remote& remote);
  void vacate(Remote& remote);
  /// Gives up what is unsent, and says goodbye until the peer answers.
  void leave(Remote& remote);
  static enet_uint32 parting_of(Remote& remote);
  void on_disconnect(Remote& remote, enet_uint32 parting);
  void time_out(Remote& remote);
  void drop(Remote& remote, std::string failure);
  void drop_all(const std::string& failure);

  SocketPtr host_;
  const std::shared_ptr<Exchange> exchange_;
  const std::shared_ptr<AcceptQueue> queue_;
  const Clock* const clock_;
  const Settings options_;
  const bool junk_is_filtered_;
  std::unordered_map<const PeerChannel<PacketPtr>*, Remote> remotes_;
  std::vector<Remote*> departing_;  // oldest first
  Slots slots_{*host_};
  std::array<TimePoint, 2> next_call_{TimePoint::min(), TimePoint::min()};
  std::deque<std::shared_ptr<Channel>> line_;  // to be served
  std::vector<Channel::Outgoing> outgoing_;
  TimePoint now_;
  TimePoint last_request_;
  TimePoint last_quality_;
  std::optional<TimePoint> stop_at_;
};

}  // namespace tickferry::detail::enet
