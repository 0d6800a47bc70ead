// A runtime with no loops, whose one endpoint watches a site that is lent to it.
#include "tickferry/site_server.hpp"

#include "http/services.hpp"
#include "runtime/runtime_state.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry {
namespace {

Config config_for_served(const DrainSite& site, Config config) {
  std::vector<ConfigProblem> problems;
  const auto refuse = [&](bool asked, const std::string& key, const char* why) {
    if (asked) problems.push_back({0, key, why});
  };
  const char* const bare = "a served site has no connections or actors; a runtime has";
  refuse(!config.listeners.empty(), "listeners", bare);
  refuse(!config.pools.empty(), "pools", bare);
  refuse(!config.remote.certificate_file.empty(), "remote", bare);
  refuse(config.sites.size() > 1, "sites", "only one site is served, so name at most one");
  if (config.sites.empty()) config.sites["main"];
  const SiteOptions& limits = detail::SiteControl::options_of(site);
  for (auto& [name, served] : config.sites) {
    refuse(served.options != SiteOptions{} && served.options != limits, "sites." + name,
           "a served site keeps the limits that it was made with, so set them there");
    served.options = limits;
  }
  if (!problems.empty()) throw ConfigError{"configuration", std::move(problems)};
  config.inspector.watchdog = config.effective().inspector.watchdog;  // which `async = false` would turn off
  config.network.async = false;
  return config;
}

}  // namespace

detail::RuntimeState& detail::state_of(const SiteServer& server) noexcept {
  return state_of(server.runtime_);
}

SiteServer::SiteServer(DrainSite& site, const Config& config,
                       std::function<void(LogLevel, std::string_view)> log_sink)
    : site_{site},
      runtime_{config_for_served(site, config),
               {.clock = detail::SiteControl::clock_of(site),
                .log_sink = std::move(log_sink),
                .lent_site = &site}} {
  detail::SiteControl::attach(site, runtime_.endpoint().state().in, detail::state_of(runtime_).timer);
}

SiteServer::~SiteServer() {
  if (detail::other_threads_are_gone()) return;
  detail::SiteControl::detach(site_);
  detail::close_operations(detail::state_of(runtime_));
}

}  // namespace tickferry
