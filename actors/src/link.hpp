#pragma once
#include <atomic>
#include <memory>
#include <string>

#include "intake.hpp"
#include "outlet.hpp"
#include "pipeline.hpp"
#include "session.hpp"
#include "shared_state.hpp"
#include "slot_pool.hpp"

namespace tickferry::detail {

enum class Phase : std::uint8_t { handshake, active, closing };

/// One connection, in parts that each have their own thread and cache lines. Handles, the transport's inlet
/// and the actor keep it alive, perhaps past the runtime; by then no part follows its references.
struct Link : std::enable_shared_from_this<Link> {
  Link(EndpointState& home, ConnectionId number, std::unique_ptr<Transport> transport,
       ConnectionOptions options);

  [[nodiscard]] bool worker_destroys_transport() const noexcept {
    return traits.worker_may_destroy && traits.worker_may_send && !traits.polled;
  }
  /// Any thread: accepted from the game and sealed, but not yet taken by the transport.
  [[nodiscard]] Load unsent() const noexcept {
    const Load completed = outlet.completed();
    return session.submitted() - completed;
  }
  /// Any thread: decoded, but not yet delivered.
  [[nodiscard]] Load undelivered() const noexcept {
    return pipeline.counters.decoded.get() - receiver->delivered.get();
  }

  SharedState& shared;
  EndpointState& endpoint;
  const ConnectionId id;
  const TransportTraits traits;
  const TimePoint opened;
  const std::string name;
  // Written by the game thread.
  std::atomic<Phase> phase{Phase::handshake};
  std::atomic<Loop*> loop{nullptr};  // null while the codec is on the game thread

  const SlotPool<Session>::Pointer owned_session;
  Session& session{*owned_session};

  // The loop's.
  alignas(cache_line_size) Receiver* const receiver;  // only to address reports
  Footprint send_footprint;
  ConnectionMailbox* actor = nullptr;
  Pipeline pipeline;
  Outlet outlet;

  alignas(cache_line_size) Intake intake;
};

}  // namespace tickferry::detail
