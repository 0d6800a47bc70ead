#pragma once
/// @file
/// The inspector and operations of a site that has no runtime. Link tickferry::tickferry.
#include <functional>
#include <string_view>

#include "tickferry/runtime.hpp"

namespace tickferry {

class SiteServer;
namespace detail {
RuntimeState& state_of(const SiteServer& server) noexcept;
}

/// Serves a bare DrainSite over HTTP, with no connections or loops. It also ends the site's tickets on time,
/// and logs its stalls. Any thread, and the game may be draining meanwhile. The site must outlive it.
class SiteServer {
 public:
  /// Starts the listeners of `[inspector]` and `[operations]`. One empty `[sites.NAME]` table names the site.
  /// Throws as a Runtime's constructor does; ConfigError if `config` sets the site's limits or asks for
  /// connections; and std::logic_error if the site is served already, or is a runtime's.
  SiteServer(DrainSite& site, const Config& config,
             std::function<void(LogLevel, std::string_view)> log_sink = {});
  SiteServer(const SiteServer&) = delete;
  SiteServer& operator=(const SiteServer&) = delete;
  /// Waits for another thread's drain to end, answers the operations that still wait as `closed`, and joins
  /// its threads. The site stays open. A job may destroy it, but a continuation or a wake callback may not.
  ~SiteServer();

  [[nodiscard]] DrainSite& site() const noexcept { return site_; }
  [[nodiscard]] ListenerPorts ports() const noexcept { return runtime_.ports(); }
  /// As Runtime::snapshot().
  [[nodiscard]] Snapshot snapshot() const { return runtime_.snapshot(); }

 private:
  friend detail::RuntimeState& detail::state_of(const SiteServer& server) noexcept;

  DrainSite& site_;
  Runtime runtime_;
};

}  // namespace tickferry
