#include "monitoring/stalls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {
namespace {

std::string in_words(Duration span) {
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(span).count();
  if (milliseconds < 1000) return fmt::format("{} ms", milliseconds);
  return fmt::format("{}.{} s", milliseconds / 1000, milliseconds % 1000 / 100);
}

std::string waiting_in_words(std::size_t jobs) {
  if (jobs == 0) return "packets or events wait";
  return jobs == 1 ? "1 job waits" : fmt::format("{} jobs wait", jobs);
}

/// Held input is not here: it waits for the host, and no drain would deliver it.
TimePoint work_waits_since(const EndpointState& endpoint, const SiteStats& stats, TimePoint now) {
  TimePoint since = endpoint.report_queue->filled_since();
  if (stats.depth != 0) since = std::min(since, now - stats.oldest_wait);
  if (endpoint.in.left_work()) since = std::min(since, endpoint.in.last_drain());
  return since;
}

}  // namespace

Duration stall_threshold(const Config& config) noexcept {
  const Duration configured = config.inspector.watchdog.value_or(Duration::zero());
  return configured > Duration::zero() ? configured : std::chrono::seconds{1};
}

CodecWork::CodecWork(const CodecThread& thread, TimePoint now)
    : busy{static_cast<Duration::rep>(thread.busy_nanoseconds.get())},
      connection{thread.running_connection.load(std::memory_order_acquire)} {
  if (connection == 0) return;
  stage = to_string(thread.workspace.stage.load(std::memory_order_relaxed));
  since = thread.running_since.load(std::memory_order_relaxed);
  age = elapsed(since, now);
  busy += age;
}

std::optional<Stall> CodecWork::stall(const char* place, const std::string& name, Duration threshold) const {
  if (age < threshold) return std::nullopt;
  return Stall{{"codec", name, stage, seconds(age),
                fmt::format("{} {} has been in the {} stage of connection {} for {}", place, name, stage,
                            connection, in_words(age))},
               static_cast<std::uint64_t>(since.time_since_epoch().count())};
}

void SiteWatch::follow_drains(const EndpointState& endpoint, const SiteStats& stats, TimePoint now,
                              Duration threshold) {
  const bool drained = std::exchange(drain_calls_, stats.drain_calls) != stats.drain_calls;
  const TimePoint previous_sample = std::exchange(sampled_, now);
  const TimePoint last_busy_drain = endpoint.in.last_drain();
  const TimePoint since = std::max(work_waits_since(endpoint, stats, now), last_busy_drain);

  // Jobs that time out sooner than the threshold take turns to wait, and are one wait all the same.
  const bool goes_on = !drained && stats.depth != 0 && elapsed(previous_sample, since) < threshold / 2;
  neglected_since_ = std::max(goes_on ? std::min(neglected_since_, since) : since, last_busy_drain);
  // An empty drain leaves no time, so it is given the latest that it can have had.
  if (drained) last_drain_ = std::min(now, since);
  last_drain_ = std::max(last_drain_, last_busy_drain);
}

std::optional<Stall> SiteWatch::sample(const EndpointState& endpoint, const SiteStats& stats, TimePoint now,
                                       Duration threshold) {
  follow_drains(endpoint, stats, now, threshold);
  std::uint64_t runs = 0;
  for (const HandlerStats& handler : stats.handlers) runs += handler.runs;
  const bool in_long_drain = std::exchange(runs_, runs) != runs && endpoint.site.is_draining();
  const std::string& site = endpoint.name;

  // One thread is stuck in one place, so only the innermost is named.
  if (auto stall = CodecWork{endpoint.codec_thread, now}.stall("site", site, threshold)) return stall;
  if (!stats.running.empty()) {
    if (stats.running_for < threshold) return std::nullopt;
    const std::string handler = printable(stats.running, 128);
    return Stall{{"handler", site, handler, seconds(stats.running_for),
                  fmt::format("site {} has been in the handler {} for {}", site, handler,
                              in_words(stats.running_for))},
                 runs + stats.drained};
  }
  const Duration neglect = elapsed(neglected_since_, now);
  if (neglect < threshold || in_long_drain || endpoint.shared.stopping) return std::nullopt;
  return Stall{{"not_draining", site, "", seconds(neglect),
                fmt::format("site {} has not drained for {} while {}", site, in_words(neglect),
                            waiting_in_words(stats.depth))},
               stats.drain_calls};
}

}  // namespace tickferry::detail
