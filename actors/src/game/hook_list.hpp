#pragma once
#include <atomic>
#include <bitset>
#include <memory>
#include <optional>
#include <vector>

#include "tickferry/detail/format.hpp"
#include "tickferry/detail/site_control.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

using TypeSet = std::bitset<packet_type_count>;

/// Throws std::invalid_argument for a type that no packet can have.
TypeSet type_set(const std::vector<PacketType>& types);

/// One direction's hooks, which may add and remove hooks while they run. Game thread.
class HookList {
 public:
  /// It keeps `hooked` up to date.
  explicit HookList(HookedBytes& hooked) noexcept : hooked_{hooked} {}

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  /// The opposite, for any thread.
  [[nodiscard]] bool any() const noexcept { return any_.load(); }
  [[nodiscard]] bool running() const noexcept { return running_ != 0; }
  [[nodiscard]] bool may_want(ByteView packet) const noexcept { return hooked_[packet.front()]; }

  /// With no `types`, it wants every packet.
  HookId add(const std::optional<TypeSet>& types, Hook hook, const Owner* owner);
  bool remove(HookId id);
  /// Lets through what a hook throws.
  void run(const Connection& connection, const Typing& typing, PacketEvent& event);

 private:
  struct Entry {
    const Hook* plain;  // the hook, while it wants every packet and nothing can revoke it
    std::unique_ptr<const TypeSet> types;
    std::unique_ptr<OwnedClosure> hook;
    HookId id;  // `removed` until it is swept
  };
  static constexpr HookId removed{0};

  [[gnu::noinline]] void call_checked(std::size_t index, const Connection& connection, const Typing& typing,
                                      PacketEvent& event);
  [[gnu::noinline]] void sweep();
  void mark_removed(Entry& entry) noexcept;
  void mark_hooked(const Entry& entry) noexcept;

  HookedBytes& hooked_;
  std::vector<Entry> entries_;
  std::size_t running_ = 0;
  bool any_removed_ = false;
  std::atomic<bool> any_{false};
};

}  // namespace tickferry::detail
