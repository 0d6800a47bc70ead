#pragma once
#include <functional>
#include <memory>

#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// One of an endpoint's handlers, which its owner may revoke from any thread. Game thread.
template <class Signature>
class HostHandler {
 public:
  using Function = std::function<Signature>;

  /// Empties `function`. Throws std::logic_error if `owner` is revoked.
  HostHandler(Function& function, const Owner* owner) : HostHandler{take(function), owner} {}

  /// The function, unless it has an owner.
  [[nodiscard]] const Function* plain() const noexcept { return plain_; }

  /// Gives the function to `use`, and holds a revocation back meanwhile. False if it was revoked.
  template <class Use>
  bool lend(Use use) const {
    return closure_.lend<Function>(use);
  }

  /// False if it was revoked.
  template <class... Arguments>
  bool operator()(const Arguments&... arguments) const {
    return lend([&](const Function& function) { function(arguments...); });
  }

 private:
  HostHandler(Function* stored, const Owner* owner)
      : plain_{owner == nullptr ? stored : nullptr}, closure_{owner, stored, [](void* function) {
                                                                delete static_cast<Function*>(function);
                                                              }} {}

  // Swapped, not moved: a moved-from std::function may keep a copy of the closure.
  static Function* take(Function& function) {
    auto stored = std::make_unique<Function>();
    stored->swap(function);
    return stored.release();
  }

  const Function* plain_;
  OwnedClosure closure_;
};

/// A handler, or null. It has a place of its own, so that it may replace itself while it runs.
template <class Signature>
using HandlerSlot = std::unique_ptr<const HostHandler<Signature>>;

}  // namespace tickferry::detail
