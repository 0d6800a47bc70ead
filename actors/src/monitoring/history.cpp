#include "monitoring/history.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail {
namespace {

void add_growth(History::Runs& runs, std::uint64_t count, double total_seconds, TimeBuckets& times) {
  if (count == 0) return;  // one that has ended since the count was read is for the next sample
  runs.count += count;
  runs.total_seconds += total_seconds;
  // The game thread writes these one after another, so the longest may have gone into the sample before.
  runs.max_seconds =
      std::max({runs.max_seconds, seconds(times.take_longest()), total_seconds / static_cast<double>(count)});
}

}  // namespace

void History::look(TimePoint now) {
  constexpr std::size_t samples_kept = 3600;  // none is shorter than a second
  for (const Stall& stall : inspector_.stalls())
    longest_stall_ = std::max(longest_stall_, stall.description.seconds);
  if (elapsed(sampled_, now) < std::chrono::seconds{1}) return;
  sampled_ = now;
  Snapshot snapshot = inspector_.sample();
  Sample sample = next_sample(snapshot);
  last_ = std::move(snapshot);

  const std::lock_guard lock{mutex_};
  if (samples_.size() == samples_kept) samples_.pop_front();
  samples_.push_back(std::move(sample));
}

History::Sample History::next_sample(const Snapshot& snapshot) {
  last_.sites.resize(snapshot.sites.size());
  last_.loops.resize(snapshot.loops.size());
  Sample sample{.uptime_seconds = snapshot.uptime_seconds,
                .seconds = snapshot.uptime_seconds - last_.uptime_seconds,
                .out_bytes = snapshot.out.wire_bytes - last_.out.wire_bytes,
                .in_bytes = snapshot.in.wire_bytes - last_.in.wire_bytes,
                .connections = snapshot.open_connections,
                .stall_seconds = std::exchange(longest_stall_, 0)};
  std::size_t index = 0;
  for (const auto& [name, endpoint] : endpoints_) {
    const SiteSnapshot& before = last_.sites[index];
    const SiteSnapshot& site = snapshot.sites[index++];
    add_growth(sample.drains, site.busy_drains - before.busy_drains,
               site.drain_seconds - before.drain_seconds, endpoint->meter.drain_times);
    if (TickMeter* const ticks = endpoint->meter.ticks()) {
      add_growth(sample.ticks, site.ticks - before.ticks, site.tick_seconds - before.tick_seconds,
                 ticks->tick_times);
    }
  }
  for (index = 0; index < snapshot.loops.size(); ++index) {
    const double busy = snapshot.loops[index].busy_seconds - last_.loops[index].busy_seconds;
    sample.loop_shares.push_back(static_cast<float>(std::clamp(busy / sample.seconds, 0.0, 1.0)));
  }
  return sample;
}

std::vector<History::Sample> History::since(double uptime_seconds) const {
  const std::lock_guard lock{mutex_};
  return {std::partition_point(samples_.begin(), samples_.end(),
                               [&](const Sample& sample) { return sample.uptime_seconds <= uptime_seconds; }),
          samples_.end()};
}

}  // namespace tickferry::detail
