#include "game/hook_list.hpp"

#include <algorithm>
#include <stdexcept>

namespace tickferry::detail {
namespace {

struct HookCall {
  const Connection& connection;
  PacketEvent& event;
};

void call_hook(void* hook, void* argument) {
  const HookCall& call = *static_cast<HookCall*>(argument);
  (*static_cast<Hook*>(hook))(call.connection, call.event);
}

void destroy_hook(void* hook) { delete static_cast<Hook*>(hook); }

}  // namespace

void HookList::add(HookId id, Hook hook, const Owner* owner) {
  if (!hook) throw std::invalid_argument{"a hook is empty"};
  // Swapped, not moved: a moved-from std::function may keep a copy of the closure.
  auto stored = std::make_unique<Hook>();
  stored->swap(hook);
  entries_.push_back({id, std::make_unique<OwnedClosure>(owner, stored.release(), &destroy_hook)});
}

bool HookList::remove(HookId id) {
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.id == id && !entry.removed; });
  if (found == entries_.end()) return false;
  found->removed = any_removed_ = true;
  sweep();
  return true;
}

void HookList::run(const Connection& connection, PacketEvent& event) {
  HookCall call{connection, event};
  ++running_;
  try {
    // A hook that is added meanwhile starts with the next packet.
    for (std::size_t index = 0, count = entries_.size(); index < count && !event.cancelled(); ++index) {
      if (entries_[index].removed || entries_[index].hook->visit(&call_hook, &call)) continue;
      entries_[index].removed = any_removed_ = true;
    }
  } catch (...) {
    --running_;
    throw;
  }
  --running_;
  sweep();
}

void HookList::sweep() {
  if (running_ != 0 || !any_removed_) return;
  any_removed_ = false;
  // Destroyed after the list is whole again, because a closure's destructor may remove another hook.
  std::vector<std::unique_ptr<OwnedClosure>> removed;
  for (Entry& entry : entries_) {
    if (entry.removed) removed.push_back(std::move(entry.hook));
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.removed; });
}

}  // namespace tickferry::detail
