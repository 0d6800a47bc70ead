#include "handoff/arrivals.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail {

bool Arrivals::add(Arrival arrival) {
  const std::lock_guard lock{mutex_};
  added_.push_back(arrival);
  return !std::exchange(told_, true);
}

std::span<const Arrivals::Arrival> Arrivals::next_slice(std::size_t most) {
  if (next_ == taken_.size()) {
    taken_.clear();
    next_ = 0;
    const std::lock_guard lock{mutex_};
    taken_.swap(added_);
    told_ = !taken_.empty();
  }
  const auto slice = std::span{taken_}.subspan(next_, std::min(most, taken_.size() - next_));
  next_to_prefetch_ = next_ += slice.size();
  return slice;
}

void Arrivals::prefetch(Footprint::Part part) noexcept {
  constexpr std::size_t ahead = 2;
  if (next_to_prefetch_ >= taken_.size()) return;
  const auto next = std::span{taken_}.subspan(next_to_prefetch_);
  next[0].footprint->prefetch(part);
  if (part != Footprint::Part::chain) return;
  if (next[0].frame != nullptr) detail::prefetch(next[0].frame, 2 * cache_line_size);
  if (next.size() > ahead) detail::prefetch(next[ahead].footprint, sizeof(Footprint));
  ++next_to_prefetch_;
}

void Arrivals::forget(const ConnectionMailbox& actor) {
  const auto is_its = [&](const Arrival& arrival) { return arrival.actor == &actor; };
  taken_.erase(std::remove_if(taken_.begin() + static_cast<std::ptrdiff_t>(next_), taken_.end(), is_its),
               taken_.end());
  const std::lock_guard lock{mutex_};
  std::erase_if(added_, is_its);
}

}  // namespace tickferry::detail
