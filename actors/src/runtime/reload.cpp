// Changes the settings of a running runtime, from any thread. Game threads and loops pick them up themselves.
#include "runtime/runtime_state.hpp"
#include "tickferry/detail/reloading.hpp"

namespace tickferry::detail {

void RuntimeState::reload(const Config& wanted) {
  wanted.validate();
  const auto effective = std::make_shared<const Config>(wanted.effective());
  const Config& next = *effective;
  std::unique_lock lock{reload_mutex_};
  check_reloadable(*config.get(), next);

  // Whatever can fail comes before the first change.
  const auto limits = std::make_shared<const Limits>(next.limits);
  log->prepare_for(next.log.level, wants_threads(next) || offloads_);
  Engine* const watched =
      next.inspector.watchdog > Duration::zero() && !shared.stopping ? &engine() : nullptr;
  timeline.keep(next.inspector.timeline > Duration::zero());

  const bool limits_change = *limits != *shared.limits.get();
  config.set(effective);
  if (limits_change) {
    shared.limits.set(limits);
    evictor->limits.set(limits);
  }
  offload.set_limits(next.offload);
  log->set_level(next.log.level);
  if (next.recording.directory.empty()) shared.recorder.end_all("stopped");
  for (const auto& [name, endpoint] : endpoints)
    SiteControl::set_options(endpoint->site, next.sites.at(name).options);
  lock.unlock();  // a site's wake callback is the host's

  if (watched != nullptr) wake_watchdog(*watched);
  if (!limits_change) return;
  for (const auto& [name, endpoint] : endpoints) SiteControl::notify(endpoint->site);
}

}  // namespace tickferry::detail
