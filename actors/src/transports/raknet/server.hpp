#pragma once
#include <RakPeer.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "transports/raknet/channel.hpp"

namespace tickferry::detail::raknet {

/// A RakNet peer that serves its channels from RakNet's own update thread, around each cycle. Much of
/// RakNet's connection state has no lock, so no other thread may look at it; and this way no thread polls.
class Server final : public RakNet::RakPeer {
 public:
  explicit Server(const RakNetOptions& options) : options_{options} {}

  // Any thread.
  /// Throws as RakNetHost::listen().
  void start(const std::string& address, std::uint16_t port);
  /// Ends every channel, and returns when the update thread has stopped.
  void stop();
  std::shared_ptr<Channel> accept();

 private:
  struct Remote {
    std::shared_ptr<Channel> channel;
    unsigned index = 0;           // in RakNet's table
    std::size_t unconfirmed = 0;  // frames sent since RakNet last held none
  };
  using Remotes = std::map<RakNet::SystemAddress, Remote>;

  // The update thread.
  bool RunUpdateCycle(RakNet::BitStream& scratch) override;
  void send_outboxes();
  void receive_messages();
  void on_message(const RakNet::Packet& message);
  void on_connect(const RakNet::SystemAddress& address);
  void report_backlogs();
  void report_quality();
  void disconnect(Remotes::iterator remote, std::string failure);
  void disconnect_all(const std::string& failure);

  const RakNetOptions options_;
  const std::shared_ptr<EarlyBudget> early_budget_{std::make_shared<EarlyBudget>("RakNetOptions", options_)};
  std::atomic<bool> stopping_{false};
  std::promise<void> channels_ended_;

  // The update thread's.
  Remotes remotes_;
  std::vector<Channel::Outgoing> outgoing_;
  std::chrono::steady_clock::time_point last_quality_;
  bool stopped_ = false;

  std::mutex accept_mutex_;
  std::deque<std::shared_ptr<Channel>> accepted_;
};

}  // namespace tickferry::detail::raknet
