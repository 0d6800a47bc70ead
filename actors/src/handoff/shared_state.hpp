#pragma once
#include <algorithm>
#include <atomic>

#include "handoff/counters.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// The part of a runtime that every connection uses. Any thread.
struct SharedState {
  const Limits limits;
  const Clock* const clock;
  std::atomic<bool> stopping{false};
  std::atomic<bool> told_made_reliable{false};
  Totals totals{};

  [[nodiscard]] TimePoint now() const noexcept { return read_clock(clock); }
  /// Where an outbound batch is sealed.
  [[nodiscard]] QueueDepth cut() const noexcept {
    return {std::min(limits.cut_batch_packets, limits.max_packets),
            std::min(limits.cut_batch_bytes, limits.max_batch)};
  }
  /// Whether all decoding must wait. One connection cannot bring this about, even with its largest batch.
  [[nodiscard]] bool decoded_is_full() const noexcept {
    return (totals.decoded.get() - QueueDepth{0, limits.max_batch}).bytes / 2 >= limits.total_decoded_bytes;
  }
};

}  // namespace tickferry::detail
