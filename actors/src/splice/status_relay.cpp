// Only for the platforms on which splice_relay.hpp uses it.
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "tickferry/detail/splice_relay.hpp"

namespace tickferry::detail {
namespace {

struct NextPeer {
  const void* peer;
  std::size_t slot;
};
using Relays = std::unordered_map<const void*, NextPeer>;

std::mutex relays_mutex;
Relays* relays = nullptr;  // only while there are any, since a host's peers may outlive static objects

}  // namespace

void add_status_relay(const void* relay, const void* next, std::size_t slot) {
  const std::lock_guard lock{relays_mutex};
  if (relays == nullptr) relays = new Relays;
  (*relays)[relay] = {next, slot};
}

void remove_status_relay(const void* relay) noexcept {
  const std::lock_guard lock{relays_mutex};
  if (relays == nullptr || relays->erase(relay) == 0 || !relays->empty()) return;
  delete relays;
  relays = nullptr;
}

/// The caller has passed (relay), or (result, relay). No result can have the address of a relay.
extern "C" [[gnu::used]] void* splice_relay_status_for_tickferry(const void* first, const void* second) {
  std::unique_lock lock{relays_mutex};
  const bool has_result = !relays->contains(first);
  const NextPeer next = relays->at(has_result ? second : first);
  lock.unlock();

  const char* table = nullptr;
  void* (*function)(const void*, const void*) = nullptr;
  std::memcpy(static_cast<void*>(&table), next.peer, sizeof table);
  std::memcpy(static_cast<void*>(&function), table + next.slot, sizeof function);
  return has_result ? function(first, next.peer) : function(next.peer, nullptr);
}

}  // namespace tickferry::detail
