#include "monitoring/timeline.hpp"

#include <algorithm>
#include <thread>

namespace tickferry::detail {

Timeline::Timeline(RuntimeContext& runtime, const Endpoints& endpoints) : runtime_{runtime} {
  for (const auto& [name, endpoint] : endpoints)
    tracks_.emplace_back("site " + name, &endpoint->codec_thread.track);
  for (const auto& loop : runtime.loops) tracks_.emplace_back("loop " + loop->name, &loop->thread.track);
}

void Timeline::switch_tracks() {
  constexpr std::size_t spans_of_one = 32768;
  constexpr std::size_t spans_of_all = 8 * spans_of_one;
  const std::size_t capacity = std::clamp<std::size_t>(spans_of_all / tracks_.size(), 1, spans_of_one);
  for (const auto& [name, track] : tracks_) always_ || capturing_ ? track->start(capacity) : track->stop();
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
  for (const auto& [name, track] : tracks_) {
    Track::Contents contents = track->contents();
    const auto is_older = [&](const Span& span) { return span.began + span.took < view.began; };
    if (std::erase_if(contents.spans, is_older) != 0) contents.full = false;
    view.threads.push_back({name, std::move(contents)});
  }
  switch_tracks();
  return view;
}

}  // namespace tickferry::detail
