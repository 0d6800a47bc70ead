#include "support/stopwatch.hpp"

#include <utility>

namespace tickferry::detail {

Stopwatch::Stopwatch(const Clock* clock) : clock_{clock} {
  if (clock != nullptr) return;
  static const double measured = calibrate();
  nanoseconds_per_tick_ = measured;
}

double Stopwatch::calibrate() const noexcept {
  // The thread may be interrupted between two readings, so the closest pair of several counts.
  const auto read_both = [this] {
    std::pair<TimePoint, std::uint64_t> best;
    std::uint64_t closest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::uint64_t before = read();
      const TimePoint time = read_clock(nullptr);
      const std::uint64_t apart = read() - before;
      if (apart >= closest) continue;
      closest = apart;
      best = {time, before + apart / 2};
    }
    return best;
  };
  const auto [began, first] = read_both();
  while (read_clock(nullptr) - began < std::chrono::milliseconds{1}) {
  }
  const auto [ended, last] = read_both();
  return static_cast<double>((ended - began).count()) / static_cast<double>(last - first);
}

}  // namespace tickferry::detail
