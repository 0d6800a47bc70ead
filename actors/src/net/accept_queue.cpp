#include "net/accept_queue.hpp"

#include <utility>

#include "tickferry/detail/address.hpp"

namespace tickferry::detail {

bool AcceptQueue::has_room_for(std::string_view address) const {
  return !is_full() || can_give_way_to(address);
}

bool AcceptQueue::admits(std::string_view address) const noexcept {
  try {
    return !admit_ || admit_(address);
  } catch (...) {
    return false;
  }
}

bool AcceptQueue::offer(std::unique_ptr<Transport> transport) {
  const std::string machine = machine_of(transport->describe_address());
  std::unique_lock lock{mutex_};
  const bool open = is_accepting();
  const bool first = waiting_.empty();
  const bool full = waiting_.size() >= limit_;
  const bool taken = open && (!full || waiting_.can_give_way(waiting_.count(machine)));
  std::unique_ptr<Transport> turned_away;
  if (taken) {
    if (full) turned_away = waiting_.give_way();
    waiting_.add(std::move(transport), machine);
  } else {
    turned_away = std::move(transport);
  }
  lock.unlock();
  if (turned_away) {
    count_refusal();
    turned_away->abandon(open ? Cause::too_many_connections : Cause::shutdown);
  }
  if (taken && first && on_first_) on_first_();
  return taken;
}

std::unique_ptr<Transport> AcceptQueue::take() {
  const std::lock_guard lock{mutex_};
  return waiting_.empty() ? nullptr : waiting_.take_oldest();
}

void AcceptQueue::set_accepting(bool accepting) {
  const std::lock_guard lock{mutex_};
  if (state_ != State::closed) state_ = accepting ? State::accepting : State::paused;
}

void AcceptQueue::close() {
  std::unique_lock lock{mutex_};
  state_ = State::closed;
  auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (; !waiting.empty(); count_refusal()) waiting.take_oldest()->abandon(Cause::shutdown);
}

bool AcceptQueue::is_full() const {
  const std::lock_guard lock{mutex_};
  return waiting_.size() >= limit_;
}

std::size_t AcceptQueue::waiting(std::string_view address) const {
  const std::lock_guard lock{mutex_};
  return waiting_.count(machine_of(address));
}

bool AcceptQueue::can_give_way_to(std::string_view address) const {
  const std::lock_guard lock{mutex_};
  return waiting_.can_give_way(waiting_.count(machine_of(address)));
}

std::unique_ptr<Transport> AcceptQueue::give_way_to(std::string_view address) {
  const std::lock_guard lock{mutex_};
  return waiting_.can_give_way(waiting_.count(machine_of(address))) ? waiting_.give_way() : nullptr;
}

}  // namespace tickferry::detail
