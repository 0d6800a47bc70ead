#include "arrivals.hpp"

#include "endpoints.hpp"

namespace tickferry::c {
namespace {

thread_local int moves_on_this_thread = 0;

}  // namespace

bool Arrivals::bringing() noexcept { return moves_on_this_thread != 0; }

bool Arrivals::bring(Expected expected) {
  const Connection connection = expected.connection;
  std::unique_lock lock{mutex_};
  if (binding_ == nullptr)
    throw std::logic_error{"nobody holds the endpoint of that site, so no connection can move there"};
  Endpoint& destination = binding_->endpoint;
  const std::uint64_t number = ++last_number_;
  waiting_.emplace(number, std::move(expected));
  ++unsettled_;
  lock.unlock();

  bool moved = false;
  const auto settle = [&](Arrivals* /*self*/) {
    --moves_on_this_thread;
    lock.lock();
    const auto refused = moved ? Waiting::node_type{} : waiting_.extract(number);
    --unsettled_;
    settled_.notify_all();
    lock.unlock();  // before the context of a refused one is freed
  };
  ++moves_on_this_thread;
  const std::unique_ptr<Arrivals, decltype(settle)> under_way{this, settle};
  moved = connection.move_to(destination, [this, number](const Connection& /*same*/) { arrive(number); });
  return moved;
}

void Arrivals::arrive(std::uint64_t number) {
  std::unique_lock lock{mutex_};
  const auto found = waiting_.extract(number);
  EndpointBinding* const binding = binding_;
  lock.unlock();
  if (found.empty()) return;  // an earlier binding closed it
  const Expected& expected = found.mapped();
  tickferry_connection* const handle = binding->adopt(expected.connection, expected.attachment);
  if (expected.handler != nullptr) checked(expected.handler(expected.context.get(), handle));
}

void Arrivals::open(EndpointBinding& binding) {
  const std::lock_guard lock{mutex_};
  binding_ = &binding;
}

Arrivals::Waiting Arrivals::close() {
  std::unique_lock lock{mutex_};
  binding_ = nullptr;
  settled_.wait(lock, [this] { return unsettled_ == 0; });
  return std::exchange(waiting_, {});
}

}  // namespace tickferry::c
