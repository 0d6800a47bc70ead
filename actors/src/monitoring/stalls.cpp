#include "monitoring/stalls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

std::string handler_in_words(const Whereabouts& place) {
  if (place.handler != name_of(place.call.callback)) return "the handler " + place.handler;
  return place.call.callback == Callback::packets ? "the packet handler" : place.handler;
}

void blame(const Activity::Call& call, const EndpointState& endpoint, StallSnapshot& stall) {
  if (call.callback == Callback::none) return;
  if (stall.what != name_of(call.callback)) stall.message += fmt::format(", in {}", name_of(call.callback));
  stall.connection = call.connection;
  stall.connection_name = endpoint.meter.context.name_of_connection(call.connection);
  if (call.type == no_packet_type) {
    stall.message += ", for";
  } else {
    stall.type = call.type;
    stall.type_name = packet_type_name(*endpoint.runtime.config.get(), call.type);
    stall.message += fmt::format(", with packet type {} {}", stall.type_name,
                                 call.callback == Callback::send_hooks ? "to" : "from");
  }
  stall.message += fmt::format(" connection {}", call.connection);
  if (!stall.connection_name.empty()) stall.message += fmt::format(" ({})", stall.connection_name);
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
  return Stall{{.kind = "codec",
                .where = name,
                .what = stage,
                .seconds = seconds(age),
                .message = fmt::format("{} {} has been in the {} stage of connection {} for {}", place, name,
                                       stage, connection, in_words(age)),
                .connection = connection},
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

std::optional<Stall> SiteWatch::sample(const EndpointState& endpoint, const SiteStats& stats,
                                       const Whereabouts& place, TimePoint now, Duration threshold) {
  follow_drains(endpoint, stats, now, threshold);
  std::uint64_t runs = 0;
  for (const HandlerStats& handler : stats.handlers) runs += handler.runs;
  const bool in_long_drain = std::exchange(runs_, runs) != runs && endpoint.site.is_draining();
  const std::string& site = endpoint.name;
  // A call that merely happens to be in hand must not get its player the blame.
  const bool call_lasts = std::exchange(call_, place.call) == place.call;
  const bool hook_lasts = std::exchange(send_hook_, place.send_hook) == place.send_hook;
  const bool call_is_handler = place.handler == name_of(place.call.callback);

  // One thread is stuck in one place, so only the innermost is named.
  if (auto stall = CodecWork{endpoint.codec_thread, now}.stall("site", site, threshold)) return stall;
  const auto stalled = [&](const char* kind, std::string what, Duration age, const std::string& message,
                           std::uint64_t episode) {
    StallSnapshot stall{kind,
                        site,
                        std::move(what),
                        seconds(age),
                        fmt::format("site {} has {}", site, message),
                        place.span_path()};
    if (call_is_handler ? place.handler_age >= threshold : call_lasts) blame(place.call, endpoint, stall);
    if (hook_lasts) blame(place.send_hook, endpoint, stall);
    if (!stall.span.empty()) stall.message += ", in the span " + stall.span;
    return Stall{std::move(stall), episode};
  };
  if (!place.handler.empty() && place.handler_age >= threshold) {
    return stalled("handler", place.handler, place.handler_age,
                   fmt::format("been in {} for {}", handler_in_words(place), in_words(place.handler_age)),
                   runs + stats.drained);
  }
  if (endpoint.shared.stopping) return std::nullopt;
  if (const auto tick = place.tick(); tick && tick->age >= threshold)
    return stalled("tick", place.innermost_span(), tick->age, "been in one tick for " + in_words(tick->age),
                   tick->id);
  const Duration neglect = elapsed(neglected_since_, now);
  if (!place.handler.empty() || neglect < threshold || in_long_drain) return std::nullopt;
  return stalled("not_draining", "", neglect,
                 fmt::format("not drained for {} while {}", in_words(neglect), waiting_in_words(stats.depth)),
                 stats.drain_calls);
}

}  // namespace tickferry::detail
