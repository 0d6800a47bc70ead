#include "game/hook_list.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>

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

bool has_type(const TypeSet& types, Typing typing, ByteView packet) noexcept {
  return !packet.empty() && types[type_of(typing, packet)];
}

}  // namespace

TypeSet type_set(const std::vector<PacketType>& types) {
  TypeSet set;
  for (const PacketType type : types) {
    if (type >= set.size())
      throw std::invalid_argument{"a packet type is 0 to 1023, not " + std::to_string(type)};
    set[type] = true;
  }
  return set;
}

HookId HookList::add(const std::optional<TypeSet>& types, Hook hook, const Owner* owner) {
  if (!hook) throw std::invalid_argument{"a hook is empty"};
  static std::atomic<std::uint64_t> last_id{0};
  const HookId id{++last_id};
  // Swapped, not moved: a moved-from std::function may keep a copy of the closure.
  auto stored = std::make_unique<Hook>();
  stored->swap(hook);
  const Hook* plain = owner == nullptr && !types ? stored.get() : nullptr;
  entries_.push_back({plain, types ? std::make_unique<const TypeSet>(*types) : nullptr,
                      std::make_unique<OwnedClosure>(owner, stored.release(), &destroy_hook), id});
  mark_hooked(entries_.back());
  any_ = true;
  return id;
}

// Whatever the format: a Bedrock id's low seven bits are in the first byte, and the eighth says that more
// follow.
void HookList::mark_hooked(const Entry& entry) noexcept {
  if (!entry.types) return hooked_.fill(true);
  for (std::size_t type = 0; type < entry.types->size(); ++type) {
    if (!(*entry.types)[type]) continue;
    hooked_[(type & 0x7fU) | 0x80U] = true;
    if (type < 0x80) hooked_[type] = true;
  }
}

bool HookList::remove(HookId id) {
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.id == id && id != removed; });
  if (found == entries_.end()) return false;
  mark_removed(*found);
  sweep();
  return true;
}

void HookList::run(const Connection& connection, const Typing& typing, PacketEvent& event) {
  ++running_;
  try {
    // A hook that is added meanwhile starts with the next packet.
    for (std::size_t index = 0, count = entries_.size(); index < count && !event.cancelled(); ++index) {
      const Hook* plain = entries_[index].plain;
      plain != nullptr ? (*plain)(connection, event) : call_checked(index, connection, typing, event);
    }
  } catch (...) {
    --running_;
    if (any_removed_) sweep();
    throw;
  }
  --running_;
  if (any_removed_) sweep();
}

void HookList::call_checked(std::size_t index, const Connection& connection, const Typing& typing,
                            PacketEvent& event) {
  const Entry& entry = entries_[index];
  if (entry.id == removed || (entry.types && !has_type(*entry.types, typing, event.bytes()))) return;
  HookCall call{connection, event};
  if (!entry.hook->visit(&call_hook, &call)) mark_removed(entries_[index]);
}

void HookList::mark_removed(Entry& entry) noexcept {
  entry.plain = nullptr;
  entry.id = removed;
  any_removed_ = true;
}

void HookList::sweep() {
  if (running_ != 0) return;
  any_removed_ = false;
  // Destroyed after the list is whole again, because a closure's destructor may remove another hook.
  std::vector<std::unique_ptr<OwnedClosure>> closures;
  for (Entry& entry : entries_) {
    if (entry.id == removed) closures.push_back(std::move(entry.hook));
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.id == removed; });
  any_ = !entries_.empty();
  hooked_.fill(false);
  for (const Entry& entry : entries_) mark_hooked(entry);
}

}  // namespace tickferry::detail
