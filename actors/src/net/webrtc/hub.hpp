#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "net/crowd.hpp"
#include "net/held_bytes.hpp"
#include "platform/udp_socket.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/fault.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail::webrtc {

class Link;

/// A listener's UDP port, and the thread that reads it and keeps the timers. It answers the checks of those
/// whose offer was answered, as ICE-lite does, and passes on what comes from the addresses of those checks.
/// It never checks an address itself, so a player who forges one can turn their own traffic there.
/// Any thread. It calls no link under its lock.
class Hub {
 public:
  /// What the reader asks of the listener.
  class Door {
   public:
    virtual ~Door() = default;
    /// Runs it on the door's thread, so that players do not wait for it.
    virtual void postpone(std::function<void()> work) = 0;
    /// On that thread, after its first check.
    virtual void greet(Link& link) = 0;
    /// Once for each link: it has opened its channel, or else why it never will.
    virtual void settle(const std::shared_ptr<Link>& link, const std::optional<CloseReason>& failure) = 0;
  };

  Hub(std::shared_ptr<platform::UdpSocket> socket, const Limits& limits)
      : held{limits.total_receive_bytes}, most_leaving_{limits.max_connections}, socket_{std::move(socket)} {}

  void start(Door& door);
  /// Has every link deliver what it holds, and close.
  void wind_down();
  /// Waits a moment for that, and joins the reader.
  void stop();
  /// After stop(), and once nothing is postponed any more: ends the links, and frees the port.
  void clear();

  void add(const std::shared_ptr<Link>& link);
  /// Has the reader call Link::serve() with that time, once it has come.
  void arm(std::weak_ptr<Link> link, TimePoint time);
  [[nodiscard]] const std::shared_ptr<platform::UdpSocket>& socket() const noexcept { return socket_; }

  // For the reader.
  /// It is no connection any more, and still delivers. If too many do, one must hurry.
  void note_leaving(Link& link);
  void remove(Link& link);
  [[nodiscard]] Door& door() const noexcept { return *door_; }

  HeldBytes held;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Incoming = platform::UdpSocket::Incoming;

  void read();
  /// Returns when the next is due, or nothing once it has been stopped.
  std::optional<TimePoint> fire_timers();
  void answer(const Incoming& datagram);
  /// False if that address is a player's.
  bool add_route(const std::shared_ptr<Link>& link, const platform::SocketAddress& address);
  void postpone(const std::shared_ptr<Link>& link, const auto& step);
  void pass_on(const Incoming& datagram);
  [[nodiscard]] std::vector<std::shared_ptr<Link>> all_links();

  const std::size_t most_leaving_;
  std::shared_ptr<platform::UdpSocket> socket_;
  const platform::Event look_again_;
  Door* door_ = nullptr;
  std::map<platform::SocketAddress, std::shared_ptr<Link>> routes_;  // the reader's, as is the next
  Crowd<Link*, std::string> leaving_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Link>, std::less<>> links_;  // by their ICE names
  std::multimap<TimePoint, std::weak_ptr<Link>> timers_;
  TimePoint asleep_until_{};
  bool stopped_ = false;

  std::thread reader_;
};

}  // namespace tickferry::detail::webrtc
