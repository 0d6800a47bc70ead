#pragma once
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "net/enet/channel.hpp"

namespace tickferry::detail::enet {

/// What other threads ask of the I/O thread.
struct Requests {
  std::vector<std::pair<std::shared_ptr<Channel>, ENetAddress>> to_connect{};
  std::vector<std::shared_ptr<Channel>> to_serve{};  // they have frames to send, or have closed
  bool stop = false;                                 // it stays set

  [[nodiscard]] bool empty() const noexcept { return to_connect.empty() && to_serve.empty() && !stop; }
};

/// Carries requests to the I/O thread.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  /// The I/O thread sleeps on `socket`, so a datagram to `own_address` wakes it on every platform.
  Exchange(ENetSocket socket, const ENetAddress& own_address, const Settings& options)
      : early_budget{std::make_shared<EarlyBudget>(options.owner, options)},
        socket_{socket},
        own_address_{own_address} {}

  // Any thread.
  const std::shared_ptr<EarlyBudget> early_budget;
  void connect(std::shared_ptr<Channel> channel, const ENetAddress& address) {
    const std::lock_guard lock{mutex_};
    requests_.to_connect.emplace_back(std::move(channel), address);
    wake();
  }
  void serve(std::shared_ptr<Channel> channel) {
    const std::lock_guard lock{mutex_};
    if (requests_.stop) return;  // the I/O thread serves every channel once more, and the socket may be gone
    requests_.to_serve.push_back(std::move(channel));
    wake();
  }
  void stop() {
    const std::lock_guard lock{mutex_};
    requests_.stop = true;
    wake();
  }

  // The I/O thread.
  Requests take() {
    const std::lock_guard lock{mutex_};
    asleep_ = false;
    return std::exchange(requests_, {.stop = requests_.stop});
  }
  /// False if a request is waiting. After true, the next request wakes the thread.
  bool prepare_to_sleep() {
    const std::lock_guard lock{mutex_};
    asleep_ = requests_.empty();
    return asleep_;
  }

 private:
  void wake() {
    if (!std::exchange(asleep_, false)) return;
    // ENet ignores a datagram shorter than its header. One that a full socket drops was not needed.
    char byte = 0;
    ENetBuffer buffer{};
    buffer.data = &byte;
    buffer.dataLength = 1;
    enet_socket_send(socket_, &own_address_, &buffer, 1);
  }

  const ENetSocket socket_;
  const ENetAddress own_address_;

  std::mutex mutex_;
  Requests requests_;
  bool asleep_ = false;
};

}  // namespace tickferry::detail::enet
