#pragma once
#include <functional>
#include <memory>

#include "handoff/transit.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::detail {

/// What a session needs once it has been moved. It belongs to whichever game thread has the session.
///
/// A move takes effect at once: the old thread takes the session out of its endpoint, and the new one takes
/// it in at its next drain or its first call. The codec stays where it is, and reports through the transit
/// until its last report by way of the old endpoint has come.
struct Journey {
  explicit Journey(std::function<void()> notify) : transit{std::move(notify)} {}

  Transit transit;       // any thread
  bool attached = true;  // the codec reports by way of the endpoint, or will after the commands so far

  std::function<void(const Connection&)> arrived;
  TimePoint deadline = never;  // while it is between endpoints
  /// The last to drop it lets go of the session's own handle, which a handler that moved it may still be
  /// using.
  std::shared_ptr<const void> handle_lease;
};

}  // namespace tickferry::detail
