#pragma once
#include "handoff/report.hpp"
#include "handoff/shared_state.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// All that the parts of a codec know of their connection and their runtime. Each has its own copy.
struct CodecContext {
  SharedState& shared;
  Recipient& recipient;
  ConnectionId id;
  TransportTraits traits;
};

inline bool worker_destroys_transport(const TransportTraits& traits) noexcept {
  return traits.worker_may_destroy && traits.worker_may_send && !traits.polled;
}

}  // namespace tickferry::detail
