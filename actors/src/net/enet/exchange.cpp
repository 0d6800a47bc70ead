#include "net/enet/exchange.hpp"

#include <utility>

namespace tickferry::detail::enet {

void Exchange::connect(std::shared_ptr<Channel> channel) {
  const std::lock_guard lock{mutex_};
  requests_.to_connect.push_back(std::move(channel));
  wake();
}

void Exchange::serve(std::shared_ptr<Channel> channel) {
  const std::lock_guard lock{mutex_};
  if (stopped_) return;  // the I/O thread serves every channel once more, and the socket may be gone
  requests_.to_serve.push_back(std::move(channel));
  wake();
}

void Exchange::stop() {
  const std::lock_guard lock{mutex_};
  stopped_ = requests_.stop = true;
  wake();
}

void Exchange::take(Requests& requests) {
  const std::lock_guard lock{mutex_};
  asleep_ = false;
  std::swap(requests, requests_);
}

bool Exchange::prepare_to_sleep() {
  const std::lock_guard lock{mutex_};
  asleep_ = requests_.empty();
  return asleep_;
}

void Exchange::wake() {
  if (!std::exchange(asleep_, false)) return;
  // ENet ignores a datagram shorter than its header. One that a full socket drops was not needed.
  char byte = 0;
  ENetBuffer buffer{};
  buffer.data = &byte;
  buffer.dataLength = 1;
  enet_socket_send(socket_, &own_address_, &buffer, 1);
}

}  // namespace tickferry::detail::enet
