#pragma once
#include <atomic>
#include <bitset>
#include <memory>
#include <optional>
#include <vector>

#include "game/host_handler.hpp"
#include "tickferry/detail/format.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

using TypeSet = std::bitset<packet_type_count>;

/// Throws std::invalid_argument for a type that no packet can have.
TypeSet type_set(const std::vector<PacketType>& types);

/// One direction's hooks, which may add and remove hooks while they run. Game thread.
class HookList {
 public:
  using Handler = HostHandler<void(const Connection&, PacketEvent&)>;

  /// It keeps `summary` up to date. A direct call of the only hook may stand in for run(), if tidy() follows.
  HookList(HookSummary& summary, const DrainSite& site) noexcept : summary_{summary}, site_{site} {}

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  /// The opposite, for any thread.
  [[nodiscard]] bool any() const noexcept { return any_.load(); }
  /// Inside run().
  [[nodiscard]] bool running() const noexcept { return running_ != 0; }
  [[nodiscard]] bool may_want(ByteView packet) const noexcept { return summary_.hooked[packet.front()]; }

  /// With no `types`, it wants every packet.
  HookId add(const std::optional<TypeSet>& types, Hook hook, const Owner* owner);
  bool remove(HookId id);
  /// Lets through what a hook throws.
  void run(const Connection& connection, const Typing& typing, PacketEvent& event);

  /// Destroys the hooks that were removed while one was running.
  void tidy() {
    if (summary_.any_removed) sweep();
  }

 private:
  struct Entry {
    const Handler* for_all;  // the hook, while it wants every packet
    const Hook* function;    // in the hook, and one load nearer
    std::unique_ptr<const TypeSet> types;
    std::unique_ptr<const Handler> hook;
    HookId id;  // `removed` until it is swept
  };
  static constexpr HookId removed{0};

  [[gnu::noinline]] void call_checked(std::size_t index, const Connection& connection, const Typing& typing,
                                      PacketEvent& event);
  [[gnu::noinline]] void sweep();
  void mark_removed(Entry& entry) noexcept;
  void note_entries() noexcept;
  void mark_hooked(const Entry& entry) noexcept;

  HookSummary& summary_;
  std::atomic<bool> any_{false};
  std::uint32_t running_ = 0;
  std::vector<Entry> entries_;
  const DrainSite& site_;
};

}  // namespace tickferry::detail
