#include "game/memberships.hpp"

#include <algorithm>

#include "game/group_state.hpp"

namespace tickferry::detail {

void Memberships::Run::end() noexcept {
  amount = group->logged() - amount;
  stretches = group->run_from(stretches.first);
  group = nullptr;
}

// From the back, where leave_all() takes them.
Memberships::Groups::const_reverse_iterator Memberships::find(const GroupState& group) const noexcept {
  return std::find_if(groups_.rbegin(), groups_.rend(),
                      [&](const auto& each) { return each.get() == &group; });
}

void Memberships::leave(const GroupState& group) noexcept {
  for (Run& run : runs_) {
    if (run.group == &group) run.end();
  }
  groups_.erase(std::next(find(group)).base());
}

void Memberships::leave_all(SendQueue& member) noexcept {
  while (!groups_.empty()) groups_.back()->remove(member);
}

void Memberships::follow(GroupState& group, std::uint32_t position) {
  runs_.push_back({&group, {position, position, position}, group.logged()});
}

QueueDepth Memberships::end_runs(SendQueue& member, std::uint8_t*& out) noexcept {
  QueueDepth amount;
  for (Run& run : runs_) {
    if (run.group != nullptr) {
      run.group->note_unfollowed(member);
      run.end();
    }
    amount += run.amount;
    store_at(out, run.stretches);
    out += sizeof(LogRun);
  }
  runs_.clear();
  return amount;
}

}  // namespace tickferry::detail
