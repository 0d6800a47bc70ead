#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "net/enet/channel.hpp"

namespace tickferry::detail::enet {

/// What other threads ask of the I/O thread.
struct Requests {
  std::vector<std::shared_ptr<Channel>> to_connect;
  std::vector<std::shared_ptr<Channel>> to_serve;  // they have frames to send, or have closed
  bool stop = false;

  [[nodiscard]] bool empty() const noexcept { return to_connect.empty() && to_serve.empty() && !stop; }
};

/// Carries requests to the I/O thread.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  /// The I/O thread sleeps on `socket`, so a datagram to `own_address` wakes it on every platform.
  Exchange(ENetSocket socket, const ENetAddress& own_address, const EnetOptions& options)
      : early_budget{std::make_shared<EarlyBudget>("EnetOptions", options)},
        socket_{socket},
        own_address_{own_address} {}

  // Any thread.
  const std::shared_ptr<EarlyBudget> early_budget;
  void connect(std::shared_ptr<Channel> channel);
  void serve(std::shared_ptr<Channel> channel);
  void stop();

  // The I/O thread.
  /// Fills `requests`, which must be empty.
  void take(Requests& requests);
  /// False if a request is waiting. After true, the next request wakes the thread.
  bool prepare_to_sleep();

 private:
  void wake();

  const ENetSocket socket_;
  const ENetAddress own_address_;

  std::mutex mutex_;
  Requests requests_;
  bool asleep_ = false;
  bool stopped_ = false;
};

}  // namespace tickferry::detail::enet
