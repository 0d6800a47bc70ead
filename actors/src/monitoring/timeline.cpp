#include "monitoring/timeline.hpp"

#include <algorithm>
#include <thread>

#include "monitoring/nesting.hpp"
#include "monitoring/stalls.hpp"

namespace tickferry::detail {
namespace {

/// A track has only spans that have ended, so it shows nothing of a thread that is stuck. Innermost first.
std::vector<Span> unfinished_spans(const CodecThread& thread, const EndpointState* endpoint, TimePoint now,
                                   std::list<std::string>& names) {
  std::vector<Span> spans;
  const auto add = [&](std::string name, Duration age, std::uint64_t connection = 0,
                       std::uint16_t type = no_packet_type) {
    spans.push_back({names.emplace_back(std::move(name)).c_str(), now - age, age, connection, 0, type, true});
  };
  if (const CodecWork work{thread, now}; work.connection != 0) add(work.stage, work.age, work.connection);
  if (endpoint == nullptr) return spans;

  const Whereabouts place{*endpoint, endpoint->site.stats()};
  if (!place.handler.empty()) {
    const Activity::Call call = place.handler == name_of(place.call.callback) ? place.call : Activity::Call{};
    add(place.handler, place.handler_age, call.connection, call.type);
    add("drain", std::max(place.handler_age, elapsed(endpoint->in.last_drain(), now)));
  }
  for (auto mark = place.marks.rbegin(); mark != place.marks.rend(); ++mark) {
    if (mark->role != TickMeter::Role::drain) add(mark->name, mark->age);
  }
  std::stable_sort(spans.begin(), spans.end(),
                   [](const Span& left, const Span& right) { return left.took < right.took; });
  return spans;
}

}  // namespace

Timeline::Timeline(RuntimeContext& runtime, const Endpoints& endpoints) : runtime_{runtime} {
  for (const auto& [name, endpoint] : endpoints)
    rows_.push_back({"site " + name, &endpoint->codec_thread, endpoint.get()});
  for (const auto& loop : runtime.loops) rows_.push_back({"loop " + loop->name, &loop->thread, nullptr});
}

void Timeline::switch_tracks() {
  constexpr std::size_t spans_of_one = 32768;
  constexpr std::size_t spans_of_all = 8 * spans_of_one;
  const std::size_t capacity = std::clamp<std::size_t>(spans_of_all / rows_.size(), 1, spans_of_one);
  for (const Row& row : rows_)
    always_ || capturing_ ? row.thread->track.start(capacity) : row.thread->track.stop();
}

void Timeline::keep(bool always) {
  const std::lock_guard lock{mutex_};
  always_ = always;
  switch_tracks();
}

std::optional<TimelineView> Timeline::view(Duration length) {
  constexpr std::chrono::milliseconds between_looks{10};  // nothing signals a host's clock, or a shutdown
  const SharedState& shared = runtime_.shared;
  std::unique_lock lock{mutex_};
  TimelineView view{shared.now() - (always_ ? length : Duration::zero()), {}};
  if (!always_) {
    if (capturing_) return std::nullopt;
    capturing_ = true;
    try {
      switch_tracks();
    } catch (...) {
      capturing_ = false;
      switch_tracks();
      throw;
    }
    lock.unlock();
    while (shared.now() - view.began < length && !shared.stopping) std::this_thread::sleep_for(between_looks);
    lock.lock();
    capturing_ = false;
  }
  for (const auto& [name, thread, endpoint] : rows_) {
    Track::Contents contents = thread->track.contents();
    const auto is_older = [&](const Span& span) { return span.began + span.took < view.began; };
    if (std::erase_if(contents.spans, is_older) != 0) contents.full = false;
    for (const Span& span : unfinished_spans(*thread, endpoint, shared.now(), view.names))
      contents.spans.push_back(span);
    nest(contents.spans);
    view.threads.push_back({name, std::move(contents)});
  }
  switch_tracks();
  return view;
}

}  // namespace tickferry::detail
