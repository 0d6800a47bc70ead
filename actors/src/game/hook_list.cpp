#include "game/hook_list.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>

namespace tickferry::detail {
namespace {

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
  auto stored = std::make_unique<const Handler>(hook, site_, owner);
  const Handler* for_all = types ? nullptr : stored.get();
  const auto* function = static_cast<const Hook*>(stored->closure().address());
  entries_.push_back(
      {for_all, function, types ? std::make_unique<const TypeSet>(*types) : nullptr, std::move(stored), id});
  mark_hooked(entries_.back());
  note_entries();
  return id;
}

void HookList::note_entries() noexcept {
  any_ = !entries_.empty();
  const Handler* const only = entries_.size() == 1 ? entries_.front().for_all : nullptr;
  summary_.only = only != nullptr ? &only->closure() : nullptr;
  summary_.function = only != nullptr ? entries_.front().function : nullptr;
}

// Whatever the format: a Bedrock id's low seven bits are in the first byte, and the eighth says that more
// follow.
void HookList::mark_hooked(const Entry& entry) noexcept {
  if (!entry.types) return summary_.hooked.fill(true);
  for (std::size_t type = 0; type < entry.types->size(); ++type) {
    if (!(*entry.types)[type]) continue;
    summary_.hooked[(type & 0x7fU) | 0x80U] = true;
    if (type < 0x80) summary_.hooked[type] = true;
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
      const Handler* hook = entries_[index].for_all;
      const Hook* function = entries_[index].function;
      if (hook == nullptr ||
          !hook->lend_directly([&](const Hook& /*same*/) { (*function)(connection, event); })) [[unlikely]]
        call_checked(index, connection, typing, event);
    }
  } catch (...) {
    --running_;
    tidy();
    throw;
  }
  --running_;
  tidy();
}

void HookList::call_checked(std::size_t index, const Connection& connection, const Typing& typing,
                            PacketEvent& event) {
  const Entry& entry = entries_[index];
  if (entry.id == removed || (entry.types && !has_type(*entry.types, typing, event.bytes()))) return;
  const Handler& hook = *entry.hook;
  const auto call = [&](const Hook& function) { function(connection, event); };
  if (!hook.lend_directly(call) && !hook.lend_guarded(call)) mark_removed(entries_[index]);
}

void HookList::mark_removed(Entry& entry) noexcept {
  entry.for_all = nullptr;
  summary_.only = nullptr;
  entry.id = removed;
  summary_.any_removed = true;
}

void HookList::sweep() {
  const auto in_call = [](const Entry& entry) { return entry.hook->closure().in_call(); };
  if (running_ != 0 || std::any_of(entries_.begin(), entries_.end(), in_call)) return;
  summary_.any_removed = false;
  // Destroyed after the list is whole again, because a closure's destructor may remove another hook.
  std::vector<std::unique_ptr<const Handler>> closures;
  for (Entry& entry : entries_) {
    if (entry.id == removed) closures.push_back(std::move(entry.hook));
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.id == removed; });
  note_entries();
  summary_.hooked.fill(false);
  for (const Entry& entry : entries_) mark_hooked(entry);
}

}  // namespace tickferry::detail
