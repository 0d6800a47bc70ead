#pragma once
#include <atomic>
#include <memory>

#include "handle_table.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::c {

struct Site {
  explicit Site(const tickferry_site_options& options);
  /// A runtime's, which frees the handle.
  explicit Site(DrainSite& borrowed) noexcept : site{borrowed}, of_runtime{true} {}
  /// A runtime's, which this keeps after that runtime.
  explicit Site(std::shared_ptr<DrainSite> shared) noexcept
      : own{std::move(shared)}, site{*own}, of_runtime{true} {}

  const std::shared_ptr<DrainSite> own;
  DrainSite& site;
  const bool of_runtime = false;
  std::atomic<bool> served{false};
};

inline constinit HandleTable<tickferry_site, Site> sites;
inline constinit HandleTable<tickferry_owner, Owner> owners;

/// Null for null. Throws unless it is an owner of that site.
const Owner* owner_on(const DrainSite& site, const tickferry_owner* owner);

/// Throws for a drain on the wrong thread.
void report_drain(const DrainResult& drained, const Output<tickferry_drain_result>& output);

}  // namespace tickferry::c
