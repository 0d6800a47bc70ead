#include "net/accept_queue.hpp"

namespace tickferry::detail {
namespace {

std::string machine_of(std::string_view address) {
  return std::string{address.substr(0, address.rfind(':'))};
}

}  // namespace

std::unique_ptr<Transport> AcceptQueue::take() {
  const std::lock_guard lock{mutex_};
  return waiting_.empty() ? nullptr : waiting_.take_oldest();
}

void AcceptQueue::add(std::unique_ptr<Transport> transport) {
  const std::string machine = machine_of(transport->describe_address());
  const std::lock_guard lock{mutex_};
  waiting_.add(std::move(transport), machine);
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
