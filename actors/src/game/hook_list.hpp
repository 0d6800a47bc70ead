#pragma once
#include <memory>
#include <vector>

#include "tickferry/detail/site_control.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

/// One direction's hooks, which may add and remove hooks while they run. Game thread.
class HookList {
 public:
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] bool running() const noexcept { return running_ != 0; }

  void add(HookId id, Hook hook, const Owner* owner);
  bool remove(HookId id);
  /// Lets through what a hook throws.
  void run(const Connection& connection, PacketEvent& event);

 private:
  struct Entry {
    HookId id;
    std::unique_ptr<OwnedClosure> hook;
    bool removed = false;
  };

  void sweep();

  std::vector<Entry> entries_;
  std::size_t running_ = 0;
  bool any_removed_ = false;
};

}  // namespace tickferry::detail
