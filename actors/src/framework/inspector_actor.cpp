// The inspector actor, on the control worker. It is also the watchdog, and is what [remote] publishes.
#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <set>
#include <tuple>

#include "framework/engine.hpp"
#include "framework/site_protocol.hpp"
#include "framework/standing_actor.hpp"

namespace tickferry::detail {

struct WatchdogTick {
  bool first = false;
};

}  // namespace tickferry::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::WatchdogTick)

namespace tickferry::detail {
namespace {

class Inspecting final : public StandingActor {
 public:
  Inspecting(caf::actor_config& config, Engine* engine, std::map<std::string, caf::actor> bridges)
      : StandingActor{config, *engine, std::make_shared<Capacity>(), most_waiting},
        runtime_{engine->runtime},
        bridges_{std::move(bridges)} {}

  caf::behavior make_behavior() override {
    return {[this](const GetSnapshot& /*request*/) { return runtime_.inspector.snapshot(); },
            [this](find_site_atom /*find*/, const std::string& site) { return find_site(site); },
            [this](const WatchdogTick& tick) {
              if (!tick.first || !watching_) watch();
            },
            on_dismiss()};
  }

  void on_exit() override { bridges_.clear(); }

 private:
  static constexpr std::size_t most_waiting = 1024;  // it has no site, whose capacity would add to this

  [[nodiscard]] bool is_internal(const caf::type_erased_tuple& content) const override {
    return content.match_elements<WatchdogTick>();
  }

  void watch() {
    using std::chrono::milliseconds;
    const Duration threshold = runtime_.config->inspector.watchdog.value_or(Duration::zero());
    watching_ = threshold > Duration::zero();
    if (!watching_) return;
    const auto logged = std::exchange(stalls_, {});
    for (const auto& [stall, episode] : runtime_.inspector.stalls()) {
      if (!logged.contains(*stalls_.emplace(stall.kind, stall.where, episode).first))
        runtime_.log->write(LogLevel::warning, "stall: " + stall.message);
    }
    delayed_anon_send(this, std::clamp<Duration>(threshold / 4, milliseconds{1}, milliseconds{250}),
                      WatchdogTick{});
  }

  [[nodiscard]] caf::message find_site(const std::string& site) const {
    std::vector<std::string> exposed;
    if (const auto& setup = runtime_.options.caf) {
      for (const CafType& type : setup->types) exposed.push_back(signature_of(type.route, runtime_.options));
    }
    const auto found = bridges_.find(site);
    return caf::make_message(found != bridges_.end() ? found->second : caf::actor{}, std::move(exposed));
  }

  RuntimeState& runtime_;
  std::map<std::string, caf::actor> bridges_;
  std::set<std::tuple<std::string, std::string, std::uint64_t>> stalls_;  // so that each is logged once
  bool watching_ = false;
};

}  // namespace

caf::actor spawn_inspector_actor(Engine& engine, const std::map<std::string, caf::actor>& bridges) {
  return engine.system().spawn<Inspecting, pinned>(&engine, bridges);
}

void wake_watchdog(Engine& engine) { caf::anon_send(engine.inspector_actor(), WatchdogTick{.first = true}); }

}  // namespace tickferry::detail

namespace tickferry {

InspectorActor inspector_actor(const Runtime& runtime) {
  return caf::actor_cast<InspectorActor>(detail::state_of(runtime).engine().inspector_actor());
}

}  // namespace tickferry
