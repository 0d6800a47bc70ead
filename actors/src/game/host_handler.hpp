#pragma once
#include <functional>
#include <memory>

#include "platform/platform.hpp"
#include "tickferry/detail/game_closure.hpp"

namespace tickferry::detail {

/// One of an endpoint's handlers or hooks, which its owner may revoke from any thread. Game thread.
template <class Signature>
class HostHandler {
 public:
  using Function = std::function<Signature>;

  /// Empties `function`. Throws std::logic_error if `owner` is revoked.
  HostHandler(Function& function, const DrainSite& site, const Owner* owner)
      : closure_{site, owner,
                 owner != nullptr && platform::has_process_fence() ? &platform::fence_all_threads : nullptr,
                 take(function), [](void* stored) { delete static_cast<Function*>(stored); }} {}

  [[nodiscard]] const GameClosure& closure() const noexcept { return closure_; }

  /// Gives the function to `use`, and holds a revocation back meanwhile. False if that takes lend_guarded().
  template <class Use>
  [[gnu::always_inline]] bool lend_directly(Use use, GameClosure::Nesting nesting = {}) const {
    return closure_.lend_directly<Function>(use, nesting);
  }
  /// The same, at the price of two locked instructions. False if it was revoked.
  template <class Use>
  bool lend_guarded(Use use) const {
    return closure_.guarded().lend<Function>(use);
  }

  /// False if it was revoked.
  template <class... Arguments>
  bool operator()(const Arguments&... arguments) const {
    const auto call = [&](const Function& function) { function(arguments...); };
    return lend_directly(call) || lend_guarded(call);
  }

 private:
  // Swapped, not moved: a moved-from std::function may keep a copy of the closure.
  static Function* take(Function& function) {
    auto stored = std::make_unique<Function>();
    stored->swap(function);
    return stored.release();
  }

  GameClosure closure_;
};

/// A handler, or null. It has a place of its own, so that it may replace itself while it runs.
template <class Signature>
using HandlerSlot = std::unique_ptr<const HostHandler<Signature>>;

}  // namespace tickferry::detail
