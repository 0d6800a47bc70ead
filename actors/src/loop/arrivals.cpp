#include "loop/arrivals.hpp"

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
    next_ = turn_ = 0;
    const std::lock_guard lock{mutex_};
    taken_.swap(added_);
    told_ = !taken_.empty();
  }
  if (std::exchange(turns_began_, false)) turn_ = next_;
  const auto slice = std::span{taken_}.subspan(next_, std::min(most, taken_.size() - next_));
  next_actor_ = next_ += slice.size();
  return slice;
}

// An actor is needed when its slice is handed out, and the rest only in its own turn.
void Arrivals::prefetch(Footprint::Part part) noexcept {
  constexpr std::size_t ahead = 3;
  turns_began_ = true;
  const std::size_t next = part == Footprint::Part::actor ? next_actor_++ : turn_ + ahead;
  if (part == Footprint::Part::codec) ++turn_;
  if (next >= taken_.size() || taken_[next].footprint == nullptr) return;
  taken_[next].footprint->prefetch(part);

  const void* frame = taken_[next].frame;
  if (part == Footprint::Part::codec && frame != nullptr) detail::prefetch(frame, 2 * cache_line_size);
  const Footprint* later = next + ahead < taken_.size() ? taken_[next + ahead].footprint : nullptr;
  if (part == Footprint::Part::actor && later != nullptr) detail::prefetch(later, sizeof *later);
}

void Arrivals::forget(const ConnectionMailbox& actor) {
  const auto is_its = [&](const Arrival& arrival) { return arrival.actor == &actor; };
  std::replace_if(taken_.begin(), taken_.end(), is_its, Arrival{});
  const std::lock_guard lock{mutex_};
  std::erase_if(added_, is_its);
}

}  // namespace tickferry::detail
