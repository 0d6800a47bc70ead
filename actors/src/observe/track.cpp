#include "observe/track.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail {

void Track::push(const Span& span) noexcept { ring_[added_++ % ring_.size()] = span; }

void Track::add(const Span& span) noexcept {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (lock && !ring_.empty()) push(span);
}

void Track::add_or_join(const Span& span) noexcept {
  constexpr Duration brief = std::chrono::microseconds{50};
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock || ring_.empty()) return;
  const bool is_brief = span.took < brief;
  Span& last = ring_[(added_ - 1) % ring_.size()];
  if (!std::exchange(may_join_, is_brief) || !is_brief || last.name != span.name ||
      span.began - (last.began + last.took) >= brief) {
    return push(span);
  }
  last.took = span.began + span.took - last.began;
  last.count += span.count;
  if (last.connection != span.connection) last.connection = 0;
}

void Track::start(std::size_t capacity) {
  if (on()) return;
  std::vector<Span> ring(capacity);
  const std::lock_guard lock{mutex_};
  ring_.swap(ring);
  added_ = 0;
  may_join_ = false;
  on_ = true;
}

void Track::stop() noexcept {
  on_ = false;
  const std::lock_guard lock{mutex_};
  std::vector<Span>{}.swap(ring_);
  added_ = 0;
}

Track::Contents Track::contents() const {
  std::vector<Span> spans(ring_.size());  // only observers change that, and the pages are touched unlocked
  const std::lock_guard lock{mutex_};
  const bool full = added_ > ring_.size();
  if (!full) spans.resize(added_);
  const Span* const ring = ring_.data();
  std::rotate_copy(ring, ring + (full ? added_ % ring_.size() : 0), ring + spans.size(), spans.begin());
  return {std::move(spans), full};
}

}  // namespace tickferry::detail
