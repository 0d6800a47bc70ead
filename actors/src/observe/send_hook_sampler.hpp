#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "tickferry/detail/histogram.hpp"
#include "tickferry/detail/open_batch.hpp"

namespace tickferry::detail {

/// Chooses which send hooks to time outside of drains, since timing one costs more than the whole send.
/// Packets are told apart by their first byte. Of each kind it times the first few in a tick, any that
/// follows a slow one, and of the rest about one in a hundred. Game thread; any thread may read `runs`.
class SendHookSampler {
 public:
  /// Sends count their calls off `untimed`. For one that finds none left, record() must follow.
  explicit SendHookSampler(UntimedCalls& untimed) noexcept : to_skip_{untimed.left} {}

  void record(std::uint8_t kind, Duration took) noexcept {
    Kind& state = kinds_[kind];
    if (state.timed == 0) seen_[seen_count_++] = kind;
    state.timed = std::min<std::uint8_t>(state.timed, timed_first) + 1;
    runs.record(took);
    count_skipped(kind);
    state.last = took;
    if (took >= very_slow) state.wary_ticks = ticks_to_catch_it_again;
    if (took >= slow || state.timed < timed_first || state.wary_ticks != 0) return;
    // A game tends to send in the same order in every tick, so the sample begins one packet later each time.
    const bool first_gap = state.timed == timed_first;
    if (first_gap) state.offset = static_cast<std::uint8_t>((state.offset + 1) % (longest_gap + 1));
    to_skip_[kind] = state.gap = first_gap ? state.offset : longest_gap;
  }

  void end_tick() noexcept {
    while (seen_count_ != 0) {
      const std::uint8_t kind = seen_[--seen_count_];
      count_skipped(kind);
      kinds_[kind].timed = 0;
      if (kinds_[kind].wary_ticks != 0) --kinds_[kind].wary_ticks;
    }
  }

  Histogram runs;

 private:
  static constexpr std::uint8_t timed_first = 8;
  static constexpr std::uint8_t longest_gap = 126;
  static constexpr Duration slow = std::chrono::microseconds{2};
  static constexpr Duration very_slow = std::chrono::milliseconds{1};
  static constexpr std::uint16_t ticks_to_catch_it_again = 1200;

  struct Kind {
    Duration last{};
    std::uint16_t wary_ticks = 0;  // in which every call is still to be timed
    std::uint8_t offset = 0;
    std::uint8_t gap = 0;
    std::uint8_t timed = 0;  // in this tick, up to a little more than `timed_first`
  };

  /// They are taken to have been as quick as the call before them.
  void count_skipped(std::uint8_t kind) noexcept {
    const int skipped = std::exchange(kinds_[kind].gap, 0) - std::exchange(to_skip_[kind], 0);
    if (skipped != 0) runs.record(kinds_[kind].last, static_cast<std::uint64_t>(skipped));
  }

  std::array<std::uint8_t, 256>& to_skip_;
  std::size_t seen_count_ = 0;
  std::array<std::uint8_t, 256> seen_{};
  std::array<Kind, 256> kinds_{};
};

}  // namespace tickferry::detail
