#pragma once
#include <map>
#include <memory>
#include <string>

#include "game/receive/dispatcher.hpp"
#include "game/runtime_context.hpp"
#include "game/send/outbound.hpp"
#include "game/sequencer.hpp"
#include "game/session_table.hpp"
#include "loop/router.hpp"
#include "observe/drain_meter.hpp"
#include "support/game_thread_mark.hpp"
#include "support/stopwatch.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

/// What one game thread owns: its table of sessions, their way out and their way in. Each of the three keeps
/// a record of its own in a session. That thread only, except for the first group.
class EndpointState {
 public:
  /// `number` is its place among the runtime's sites. With a `lent_site`, it makes none of its own, and
  /// neither attaches itself to that one nor closes it.
  EndpointState(RuntimeContext& owner, std::size_t number, std::string site_name,
                std::shared_ptr<SiteDriver> timer, DrainSite* lent_site);

  // Any thread.
  RuntimeContext& runtime;
  SharedState& shared;
  const std::string name;
  const std::string default_pool;
  const std::shared_ptr<SendGate> gate{std::make_shared<SendGate>()};  // its game thread is the site's
  const std::shared_ptr<DrainSite> own_site;  // a binding may keep it after the runtime
  DrainSite& site;
  Endpoint facade{*this, site};
  const std::shared_ptr<ReportQueue> report_queue{std::make_shared<ReportQueue>(&site, shared.clock)};
  Router router{*report_queue};
  CodecThread codec_thread;
  DrainMeter meter;
  /// Its own thread has begun the runtime's shutdown, which therefore sends its open batches.
  std::atomic<bool> leads_shutdown{false};
  /// A drain is to call `acceptor` until it has no peer left. Under no lock, since it may wake the host.
  void note_callers(std::shared_ptr<Acceptor> acceptor) { report_queue->push_acceptor(std::move(acceptor)); }

  const Stopwatch stopwatch{shared.clock};
  Sequencer sequencer{*gate};
  GameThreadMark game_thread_mark{gate->game_thread};
  SessionTable sessions{facade.polled_flag()};
  Outbound out;
  Dispatcher in{*this, site, *gate};

  [[nodiscard]] const Limits& limits() { return codec_thread.limits.of(shared.limits); }
  /// Inside a hook, a transport or a peer: a packet is in hand, so nothing may be read or freed.
  [[nodiscard]] bool mid_packet() const noexcept { return sequencer.busy() || in.hooks.running(); }

  void require_game_thread(const char* call) {
    if (!gate->on_game_thread()) check_game_thread(call);
  }
  /// For the calls that any one thread may make until the game thread has begun.
  void require_game_thread_if_known(const char* call) {
    if (gate->game_thread.load(std::memory_order_relaxed) != nullptr) require_game_thread(call);
  }

  /// The first call makes it.
  TickMeter& ticks() { return meter.ticks() != nullptr ? *meter.ticks() : start_ticks(); }

  void flush();
  /// Before a drain's or a flush's own work: acts on a reload or a shutdown.
  void catch_up();
  /// Closes every connection as `shutdown`. It may be called again, to cut lingers short.
  void shut_down();

 private:
  void check_game_thread(const char* call);
  TickMeter& start_ticks();
  void follow_limits();

  std::uint32_t limits_seen_ = shared.limits.version();
  bool shut_down_ = false;
};

using Endpoints = std::map<std::string, std::unique_ptr<EndpointState>, std::less<>>;

}  // namespace tickferry::detail
