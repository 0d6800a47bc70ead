#pragma once
#include <memory>

#include "handle_table.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::c {

struct Site {
  explicit Site(const tickferry_site_options& options);
  /// A runtime's.
  explicit Site(DrainSite& borrowed) noexcept : site{borrowed} {}

  const std::unique_ptr<DrainSite> own;
  DrainSite& site;
};

inline constinit HandleTable<tickferry_site, Site> sites;
inline constinit HandleTable<tickferry_owner, Owner> owners;

/// Null for null. Throws unless it is an owner of that site.
const Owner* owner_on(const DrainSite& site, const tickferry_owner* owner);

/// Throws for a drain on the wrong thread.
void report_drain(const DrainResult& drained, const Output<tickferry_drain_result>& output);

}  // namespace tickferry::c
