#include "game/endpoint_state.hpp"

#include <sstream>
#include <thread>

#include "game/connection_state.hpp"

namespace tickferry::detail {

EndpointState::EndpointState(RuntimeContext& owner, std::size_t number, std::string site_name,
                             std::shared_ptr<SiteDriver> timer, DrainSite* lent_site)
    : runtime{owner},
      shared{owner.shared},
      name{std::move(site_name)},
      default_pool{owner.config->sites.at(name).pool},
      own_site{lent_site != nullptr
                   ? nullptr
                   : std::make_shared<DrainSite>(owner.config->sites.at(name).options, shared.clock)},
      site{own_site ? *own_site : *lent_site},
      meter{{codec_thread.track, runtime.config, shared.clock, name,
             [&registry = *runtime.registry](ConnectionId id) {
               const auto open = registry.find(id);
               return open ? open->name() : registry.name_at_ending(id);
             }},
            gate->untimed},
      out{*this, number} {
  codec_thread.workspace.cache.set_capacity(runtime.config->network.compression_cache);
  runtime.lasting->of_endpoints.emplace_back(gate);
  runtime.lasting->of_endpoints.emplace_back(report_queue);
  if (own_site) SiteControl::attach(site, in, std::move(timer));
}

void EndpointState::check_game_thread(const char* call) {
  if (!SiteControl::bind_if_unbound(site)) {
    std::ostringstream text;
    text << call << "() was called on thread " << std::this_thread::get_id()
         << ", which is not the game thread of site " << name
         << "; post a job to the site, or move it with site().bind()";
    throw WrongThread{text.str()};
  }
  game_thread_mark.set();
}

TickMeter& EndpointState::start_ticks() {
  TickMeter& started = meter.start_ticks(stopwatch, in.in_drain());
  SiteControl::watch_tasks(site, started);
  return started;
}

void EndpointState::flush() {
  sequencer.run([this] {
    Track& track = codec_thread.track;
    const ScopedSpan span{*this, meter.ticks() != nullptr ? meter.ticks()->begin_flush() : 0};
    const TimePoint began = track.on() ? shared.now() : never;
    const auto batches = static_cast<std::uint32_t>(out.flush());
    meter.send_hooks.end_tick();
    if (began != never) track.add({"flush", began, shared.now() - began, 0, batches});
  });
  catch_up();
  constexpr std::size_t deadlines_per_flush = 64;
  if (sessions.next_deadline() != never) sessions.pass_deadlines(shared.now(), deadlines_per_flush);
}

void EndpointState::catch_up() {
  if (!shut_down_ && shared.stopping.load(std::memory_order_relaxed)) shut_down();
  if (limits_seen_ != shared.limits.version()) sequencer.run([this] { follow_limits(); });
}

// Most limits are read where they apply. These are the ones that open batches and deadlines have built on.
void EndpointState::follow_limits() {
  limits_seen_ = shared.limits.version();
  out.follow_limits();
  for (Session* session : sessions.all()) session->follow_limits();
}

void EndpointState::shut_down() {
  shut_down_ = true;
  for (Session* session : sessions.all()) session->shut_down();
}

}  // namespace tickferry::detail
