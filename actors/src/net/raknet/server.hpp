#pragma once
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/accept_queue.hpp"
#include "net/raknet/link.hpp"

namespace tickferry::detail::raknet {

/// A host's peers, and the loop of its I/O thread. It takes the place of RakNet's RakPeer, which pays for
/// every empty place, bans whole addresses, and lets a peer fill its queues.
class Server {
 public:
  static constexpr const char* thread_name = "tf-raknet";

  /// Throws as RakNetHost::listen().
  Server(Ipv4Address address, const Settings& options, std::shared_ptr<AcceptQueue> queue);

  /// The I/O thread. Returns after stop(), when the peers have what was sent or `drain_timeout` has passed.
  void run();

  // Any thread.
  void stop();
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] std::unique_ptr<Transport> accept() const { return queue_->take(); }
  void set_ping_reply(std::string_view text);

 private:
  using Time = Link::Time;
  struct Peer {
    std::unique_ptr<Link> link;
    std::uint64_t guid = 0;
    Time deadline;                       // while it connects or leaves
    std::shared_ptr<Channel> channel{};  // in between
    std::size_t unconfirmed = 0;         // frames sent since the link last held none
    std::size_t held = 0;                // its part of `held_`
    Time next_quality{};
  };
  using Peers = std::map<Address, Peer>;

  void wait();
  void read_socket();
  void serve_due();
  /// Gives `step` the peer at that address, if there is one, and drops it if that throws.
  void attend(const Address& address, const auto& step);

  void answer(const Address& from, const ListPing& ping);
  void answer(const Address& from, const Probe& probe, std::size_t size);
  void answer(const Address& from, const Knock& knock);
  void refuse(const Address& from, RakNet::MessageID reason);
  [[nodiscard]] bool is_full() const noexcept;

  void receive(Peers::iterator entry, ByteView bytes, const Datagram& datagram);
  void connect(const Address& address, Peer& peer);
  void serve(Peers::iterator entry);
  void wake(const Address& address);
  void dismiss(Peer& peer, std::string failure, std::chrono::milliseconds patience);
  void drop(Peers::iterator peer, std::string failure);
  void forget(Peers::iterator peer, std::string failure);

  const Settings options_;
  const std::shared_ptr<EarlyBudget> early_budget_;
  const std::shared_ptr<AcceptQueue> queue_;
  const std::uint64_t guid_;
  Socket socket_;
  const std::uint16_t port_;
  platform::Event woken_;
  std::atomic<bool> stopping_{false};

  // The I/O thread's.
  Peers peers_;
  Crowd<Address> half_open_;  // they have knocked and not yet connected, and have none of the places
  std::size_t held_ = 0;
  std::vector<Address> due_;
  std::vector<Channel::Outgoing> outgoing_;
  std::chrono::steady_clock::time_point last_turn_ = std::chrono::steady_clock::now();
  Time now_;  // it leaves out the time for which the thread stood still, which is no peer's fault
  Time next_round_;
  bool stopped_ = false;

  std::mutex mutex_;
  std::vector<Address> with_output_;
  std::string ping_reply_;
};

}  // namespace tickferry::detail::raknet
