#pragma once
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "net/held_bytes.hpp"
#include "net/quic/peer.hpp"

namespace tickferry::detail::quic {

class Link;
using platform::UdpSocket;

/// What the links of one listener, or of all of a runtime's clients, share. Any thread. It calls no link
/// under its lock.
///
/// Its reader passes each datagram to its link and keeps the timers, and does nothing that takes long. Its
/// worker takes the turns of the links that have no actor: handshakes above all.
class Hub {
 public:
  /// On the reader, for a datagram of no link's.
  using Stray = std::function<void(const UdpSocket::Incoming& datagram, TimePoint now)>;
  /// The worker serves them in this order.
  enum class Rank : std::uint8_t { established, handshaking, newcomer };
  using Timers = std::multimap<TimePoint, Link*>;
  /// A link's entry, under the lock but for the atomics.
  struct Place {
    std::vector<Route> routes;
    std::string first_id;  // the one that a client has made up
    Timers::iterator timer;
    std::atomic<TimePoint> armed{never};  // the timer's time, which may be before `due`
    std::atomic<TimePoint> due{never};
  };

  explicit Hub(std::size_t most_held) : held{most_held} {}

  void start(Stray stray);
  /// Has every link deliver what it holds, and close.
  void wind_down();
  /// Waits a moment for that, ends them, and joins the threads.
  void stop();

  /// It is read for as long as someone keeps it.
  void watch(const std::shared_ptr<UdpSocket>& socket);
  void add(const std::shared_ptr<Link>& link, std::string first_id = {});
  void remove(Link& link);
  void add_route(Link& link, Route route);
  void remove_route(Link& link, Route route);
  /// Has the worker call Link::work().
  void enqueue(std::shared_ptr<Link> link, Rank rank);
  /// Has the reader call Link::wake() then, in place of any earlier wish.
  void arm(Link& link, TimePoint due);

  HeldBytes held;
  WorkingSets working_sets;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void read();
  void pass_on(std::span<const UdpSocket::Incoming> datagrams);
  /// Under the lock.
  [[nodiscard]] Link* find(const UdpSocket::Incoming& datagram);
  /// Likewise.
  void forget(Route route);
  /// Returns when the next is due.
  TimePoint fire_timers();
  void set_timer(Link& link, TimePoint time);
  void serve();
  [[nodiscard]] std::vector<std::shared_ptr<Link>> all_links();

  Stray stray_;
  const platform::Event look_again_;

  std::mutex mutex_;
  std::unordered_map<Link*, std::shared_ptr<Link>> links_;
  std::unordered_map<Route, Link*>
      routes_;  // their keys are this end's choice, so nobody can make them collide
  /// Some of `routes_`, by their low bits: a link uses one of its eight, and this takes one cache miss, not
  /// three.
  std::vector<std::pair<Route, Link*>> routes_in_use_ = decltype(routes_in_use_)(1);
  std::map<std::string, Link*, std::less<>> first_ids_;
  Timers timers_;
  TimePoint asleep_until_{};
  std::vector<std::weak_ptr<UdpSocket>> sockets_;
  std::array<std::deque<std::shared_ptr<Link>>, 3> turns_;
  std::condition_variable has_turn_;
  bool stopped_ = false;

  std::thread reader_;
  std::thread worker_;
};

}  // namespace tickferry::detail::quic
