#pragma once
#include <algorithm>
#include <atomic>

#include "observe/recorder.hpp"
#include "support/counters.hpp"
#include "support/versioned.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// Where an outbound batch is sealed.
inline QueueDepth cut_of(const Limits& limits) noexcept {
  return {std::min(limits.cut_batch_packets, limits.max_packets),
          std::min(limits.cut_batch_bytes, limits.max_batch)};
}

/// The part of a runtime that every connection uses. Any thread.
struct SharedState {
  Versioned<Limits> limits;
  const Clock* const clock;
  std::atomic<bool> stopping{false};
  std::atomic<bool> told_made_reliable{false};
  std::atomic<bool> told_no_receipts{false};
  Recorder recorder{};
  Totals totals{};

  [[nodiscard]] TimePoint now() const noexcept { return read_clock(clock); }
  /// Whether all decoding must wait. One connection cannot bring this about, even with its largest batch.
  [[nodiscard]] bool decoded_is_full(const Limits& now) const noexcept {
    return (totals.decoded.get() - QueueDepth{0, now.max_batch}).bytes / 2 >= now.total_decoded_bytes;
  }
};

}  // namespace tickferry::detail
