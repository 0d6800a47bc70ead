#include "game/last_sends.hpp"

#include <algorithm>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "platform/platform.hpp"

namespace tickferry::detail {
namespace {

void serve_without_drain(std::span<const Connection> own) {
  const EndpointState* served = nullptr;
  for (const Connection& connection : own) {
    if (!has_unsent(connection) || !can_be_served_here(connection)) continue;
    Session& session = Session::behind(connection);
    EndpointState& endpoint = session.endpoint();
    if (std::exchange(served, &endpoint) != &endpoint) {
      endpoint.facade.update();
      endpoint.in.absorb_all();
    }
    if (!session.login.is_past_handshake() && session.receive_queue.decodes_in_turn())
      session.receive_queue.decode();
  }
}

}  // namespace

bool is_mid_packet(const Endpoint& endpoint) noexcept { return endpoint.state().mid_packet(); }

bool can_be_served_here(const Connection& connection) noexcept {
  const Session& session = Session::behind(connection);
  return !session.reached(Phase::finished) && connection.batch()->gate().on_game_thread() &&
         !session.endpoint().mid_packet();
}

bool needs_game_thread(const Connection& connection) noexcept {
  const Session& session = Session::behind(connection);
  return session.connection.loop.load() == nullptr || !session.connection.traits.worker_may_send ||
         session.login.needs_drains();
}

bool has_unsent(const Connection& connection) noexcept {
  const Session& session = Session::behind(connection);
  if (session.reached(Phase::lingering) || session.connection.driver.outlet.closed()) return false;
  if (session.connection.unsent().bytes != 0) return true;
  return session.reached(Phase::close_requested) && session.login.is_past_handshake();
}

bool finish_sending(std::span<const Connection> own, std::span<const Connection> watched, Duration patience) {
  constexpr std::chrono::microseconds poll_interval{200};
  const TimePoint deadline = after(read_clock(nullptr), patience);
  for (const Connection& connection : own) connection.flush();
  for (;; platform::sleep_briefly(poll_interval)) {
    serve_without_drain(own);
    if (std::none_of(own.begin(), own.end(), has_unsent) &&
        std::none_of(watched.begin(), watched.end(), has_unsent))
      return true;
    if (read_clock(nullptr) >= deadline) return false;
  }
}

}  // namespace tickferry::detail
