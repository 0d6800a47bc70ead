#include "runtime/operator_close.hpp"

#include <atomic>
#include <memory>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {
namespace {

/// Null unless it is open, as Connection::is_open() means it.
std::shared_ptr<ConnectionState> find_open(Registry& registry, ConnectionId id) {
  auto connection = registry.find(id);
  const bool open = connection && !connection->session.reached(Phase::close_requested) &&
                    !connection->driver.outlet.closed();
  return open ? connection : nullptr;
}

/// One try at one site. That its job has started does not say that it will find the connection, so the game
/// thread and the waiting one settle that here.
class CloseAttempt {
 public:
  /// The game thread of `here`.
  void run(EndpointState& here, ConnectionId id, const std::string& reason) {
    const auto connection = find_open(*here.runtime.registry, id);
    if (!connection || !connection->session.claim(here) || !settle(State::closing)) return;
    const Connection handle = connection->session.handle();
    handle.close({.detail = reason});
  }

  /// False if the close has begun. Otherwise it now never will.
  bool withdraw() noexcept { return settle(State::withdrawn); }

 private:
  enum class State : std::uint8_t { pending, closing, withdrawn };

  bool settle(State next) noexcept {
    State expected = State::pending;
    return state_.compare_exchange_strong(expected, next);
  }

  std::atomic<State> state_{State::pending};
};

}  // namespace

OperatorClose close_for_operator(RuntimeContext& runtime, ConnectionId id, const std::string& reason,
                                 Duration timeout) {
  const TimePoint deadline = after(runtime.shared.now(), timeout);
  while (const auto connection = find_open(*runtime.registry, id)) {
    EndpointState& home = connection->endpoint();
    const Duration left = deadline - runtime.shared.now();
    if (left <= Duration::zero()) return {.status = {.outcome = Outcome::timed_out}, .site = home.name};

    const auto attempt = std::make_shared<CloseAttempt>();
    const auto job = [attempt, &home, id, reason] { attempt->run(home, id, reason); };
    Status status = home.site.post(job, left, {.name = "operator_close"}).wait();
    if (!attempt->withdraw()) return {.status = std::move(status), .site = home.name};
    // If the job ran, the connection had moved on or ended. So it may have if the job did not.
    if (!status.started && &connection->endpoint() == &home)
      return {.status = std::move(status), .site = home.name};
  }
  return {.found = false};
}

}  // namespace tickferry::detail
