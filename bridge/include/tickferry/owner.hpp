#pragma once
/// @file
/// A plugin's share of a drain site.
#include "tickferry/submitter.hpp"

namespace tickferry {

class DrainSite;
namespace detail {
class OwnedClosure;
class SiteControl;
}  // namespace detail

/// A plugin's share of a site: what is posted, requested or handled through it can be taken back at once.
/// Any thread; it may outlive its site. Destroying it revokes it.
class Owner : public Submitter<Owner> {
 public:
  explicit Owner(DrainSite& site);
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner();

  /// Cancels its waiting jobs and the requests to its handlers, refuses new ones as `cancelled`, and waits
  /// for those that are running. Then destroys its tasks, handlers, hooks, continuations, uncollected replies
  /// and idempotency entries. True means that nothing given through it is left, so its code may be unmapped.
  ///
  /// Called from inside the owner's own code, or while that code waits in a revoke() for the caller's, it
  /// cannot wait and returns false. The rest then happens when that code returns; call again from outside
  /// before unmapping.
  ///
  /// Off the game thread, the first revocation of an endpoint's hook or handler can take tens of
  /// milliseconds. Owners that revoke each other from inside their jobs must share one copy of the bridge.
  [[nodiscard]] bool revoke();

 private:
  friend class Submitter<Owner>;
  friend class detail::OwnedClosure;
  friend class detail::SiteControl;
  [[nodiscard]] detail::Origin origin() const noexcept { return origin_; }

  detail::Origin origin_;
};

}  // namespace tickferry
