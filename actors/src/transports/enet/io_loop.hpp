#pragma once
#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "transports/enet/exchange.hpp"
#include "transports/enet/loss_meter.hpp"
#include "transports/enet/send_window.hpp"
#include "transports/enet/slot_reuse.hpp"
#include "transports/enet/socket.hpp"
#include "transports/enet/unsent_commands.hpp"

namespace tickferry::detail::enet {

/// The I/O thread's work. Only that thread touches ENet's host and peers.
class IoLoop {
 public:
  IoLoop(SocketPtr host, Exchange& exchange, const EnetOptions& options)
      : host_{std::move(host)}, exchange_{exchange}, options_{options} {}

  /// Returns after Exchange::stop() and the drain.
  void run();

 private:
  using SteadyClock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::milliseconds;

  struct Remote {
    std::shared_ptr<Channel> channel;
    ENetPeer* peer = nullptr;
    bool connected = false;
    bool in_line = false;
    bool has_more = false;  // frames that did not fit the window, or a close that waits for those in it
    bool leaving = false;
    std::vector<std::unique_ptr<SendWindow>> windows;  // one for each lane, up to the highest that was used
    std::unique_ptr<UnsentCommands>
        unsent;  // from its first large frame or second lane; its packets point to the windows
    LossMeter loss;
    std::optional<SteadyClock::time_point> unanswered_since;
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

  void turn();
  bool take_requests();
  void put_in_line(Remote& remote);
  void serve_some();
  /// True if a peer came or went, at which ENet stops reading.
  bool take_events();
  /// Reports acknowledgements and ends what is overdue. Returns how long ENet's timers can wait.
  Milliseconds look_over_remotes();
  void report_acknowledged(Remote& remote);
  static void report_quality(Remote& remote);
  [[nodiscard]] bool is_overdue(Remote& remote) const;
  void drop_largest_waiter();
  void wait(Milliseconds timeout) const;

  void connect(const std::shared_ptr<Channel>& channel);
  void add(const std::shared_ptr<Channel>& channel, ENetPeer& peer);
  /// Hands its frames, and then its close, to ENet. Returns their bytes.
  std::size_t serve(Remote& remote);
  /// Gives ENet `outgoing_`, and returns how many bytes it may now send.
  std::size_t send_outgoing(Remote& remote);
  void on_connect(ENetPeer& peer);
  void on_receive(const ENetEvent& event);
  void on_disconnect(Remote& remote, enet_uint32 reason);
  void time_out(Remote& remote);
  void drop(Remote& remote, std::string failure);
  void drop_all(const std::string& failure);

  SocketPtr host_;
  Exchange& exchange_;
  const EnetOptions options_;
  std::unordered_map<const Channel*, Remote> remotes_;
  RestingSlots resting_;
  Requests requests_;
  std::deque<std::shared_ptr<Channel>> line_;  // to be served
  std::vector<Channel::Outgoing> outgoing_;
  SteadyClock::time_point now_;
  SteadyClock::time_point last_request_;
  SteadyClock::time_point last_quality_;
  std::optional<SteadyClock::time_point> stop_at_;
};

}  // namespace tickferry::detail::enet
