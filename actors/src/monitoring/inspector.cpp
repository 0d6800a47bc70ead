#include "monitoring/inspector.hpp"

#include <algorithm>

#include "game/connection_state.hpp"
#include "monitoring/describe.hpp"

namespace tickferry::detail {

namespace {

using Connections = std::vector<std::shared_ptr<ConnectionState>>;

constexpr double nanosecond = 1e-9;

void add_totals(RuntimeContext& runtime, Snapshot& snapshot) {
  const Totals& totals = runtime.shared.totals;
  // A loop can take off its share an instant before the game thread has added it.
  const auto amount = [](std::uint64_t value) { return value > INT64_MAX ? 0 : value; };
  const QueueDepth send = totals.send.get();
  const QueueDepth receive = totals.receive.get();
  const QueueDepth decoded = totals.decoded.get();
  snapshot.queued = {amount(send.items),    amount(send.bytes),    amount(receive.items),
                     amount(receive.bytes), amount(decoded.items), amount(decoded.bytes)};

  const Registry::History history = runtime.registry->history();
  const TimePoint now = runtime.shared.now();
  snapshot.stale_packets = totals.stale_packets;
  snapshot.opened = history.opened;
  for (const auto& [cause, count] : history.closed)
    snapshot.closed.push_back({std::string{to_string(cause)}, count});
  for (const Registry::Ending& ending : history.recent) {
    snapshot.recent_closes.push_back({ending.id, ending.name, std::string{to_string(ending.reason.cause)},
                                      ending.reason.detail, seconds(elapsed(ending.time, now))});
  }
}

void add_backlogs(const RuntimeContext& runtime, const Endpoints& endpoints, const Connections& connections,
                  Snapshot& snapshot) {
  std::unordered_map<const Loop*, std::uint64_t> on_loop;
  std::unordered_map<const EndpointState*, std::uint64_t> on_site;
  for (const auto& connection : connections) {
    const Loop* loop = connection->loop.load();
    const std::uint64_t frames = connection->driver.intake.queued().items;
    on_loop[loop] += connection->unsent().items + frames;
    on_site[&connection->endpoint()] += connection->undelivered().items + (loop == nullptr ? frames : 0);
  }
  auto loop = snapshot.loops.begin();
  for (const auto& each : runtime.loops) (loop++)->backlog = on_loop[each.get()];
  auto site = snapshot.sites.begin();
  for (const auto& [name, endpoint] : endpoints) (site++)->waiting_batches = on_site[endpoint.get()];
}

void add_up(const Traffic& traffic, TrafficSnapshot& sum, std::vector<QueueDepth>& by_type) {
  sum.wire_bytes += traffic.wire_bytes.get();
  for (std::size_t type = 0; type < packet_type_count; ++type) {
    const QueueDepth counted = traffic.types[type].get();
    by_type[type] += counted;
    sum.packets += counted.items;
    sum.packet_bytes += counted.bytes;
  }
}

/// `Slow` is a slow drain or a slow tick.
template <class Slow>
void add_slow(const RuntimeContext& runtime, const Highlights<Slow>& kept, std::vector<Slow>& all) {
  const auto config = runtime.config.get();
  for (Slow& slow : kept.describe(runtime.shared.now())) {
    for (DrainCause& cause : slow.causes) {
      if (cause.type == no_packet_type) {
        cause.type = 0;
      } else {
        cause.type_name = packet_type_name(*config, cause.type);
      }
    }
    all.push_back(std::move(slow));
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Slow& left, const Slow& right) { return left.age_seconds < right.age_seconds; });
}

}  // namespace

void Inspector::add_ticks(const TickMeter& ticks, TimePoint now, SiteSnapshot& site) {
  site.ticks = ticks.tick_times.describe(site.tick_times);
  site.tick_seconds = seconds(ticks.tick_time());
  for (const auto& kind : ticks.spans.all()) {
    if (kind->runs.get() == 0) continue;
    const Duration total = ticks.to_time(kind->total);
    Rates<1>& busy = spans_.try_emplace(kind.get(), threads_sampled_).first->second;
    const double share = busy.sample({static_cast<std::uint64_t>(total.count())}, now)[0] * nanosecond;
    site.spans.push_back({kind->name, kind->runs.get(), seconds(total), seconds(ticks.to_time(kind->self)),
                          seconds(ticks.to_time(kind->longest)), std::min(share, 1.0)});
  }
}

std::vector<Stall> Inspector::add_threads(Snapshot& snapshot) {
  const Duration threshold = stall_threshold(*runtime_.config.get());
  std::vector<Stall> stalls;
  const auto note = [&](std::optional<Stall> stall) {
    if (!stall) return;
    stall->description.unix_seconds = unix_seconds();
    snapshot.stalls.push_back(stall->description);
    stalls.push_back(std::move(*stall));
  };

  const std::lock_guard lock{mutex_};
  const TimePoint now = runtime_.shared.now();
  snapshot.uptime_seconds = seconds(elapsed(start_, now));
  for (const auto& [name, endpoint] : endpoints_) {
    SiteWatch& watch = sites_.try_emplace(endpoint.get(), start_).first->second;
    const SiteStats stats = endpoint->site.stats();
    const Whereabouts place{*endpoint, stats};
    note(watch.sample(*endpoint, stats, place, now, threshold));
    snapshot.sites.push_back(describe(*endpoint, stats, place, elapsed(watch.last_drain(), now)));
    if (const TickMeter* const ticks = endpoint->meter.ticks()) add_ticks(*ticks, now, snapshot.sites.back());
  }
  for (const auto& loop : runtime_.loops) {
    const CodecWork work{loop->thread, now};
    Rates<1>& busy = loops_.try_emplace(loop.get(), start_).first->second;
    const double share = busy.sample({static_cast<std::uint64_t>(work.busy.count())}, now)[0] * nanosecond;
    note(work.stall("loop", loop->name, threshold));
    snapshot.loops.push_back({.name = loop->name,
                              .pool = loop->pool,
                              .connections = loop->connections.load(),
                              .busy_share = std::min(share, 1.0),
                              .busy_seconds = seconds(work.busy),
                              .running = work.stage,
                              .running_connection = work.connection,
                              .running_seconds = seconds(work.age),
                              .compression_cache = describe(loop->thread.workspace.cache)});
  }
  stall_log_.note(snapshot.stalls, now);
  if (elapsed(threads_sampled_, now) >= std::chrono::seconds{2})
    threads_sampled_ = now - std::chrono::seconds{1};
  return stalls;
}

void Inspector::add_traffic(Snapshot& snapshot) {
  std::vector<QueueDepth> out(packet_type_count);
  std::vector<QueueDepth> in(packet_type_count);
  const auto add_thread = [&](const CodecThread& thread) {
    add_up(thread.out, snapshot.out, out);
    add_up(thread.in, snapshot.in, in);
  };
  const std::lock_guard lock{mutex_};
  const TimePoint now = runtime_.shared.now();
  for (const auto& loop : runtime_.loops) add_thread(loop->thread);
  for (const auto& [name, endpoint] : endpoints_) add_thread(endpoint->codec_thread);
  for (const CodecThread* guest : runtime_.guest_codecs->all()) add_thread(*guest);

  for (std::size_t type = 0; type < packet_type_count; ++type) {
    if (out[type].items + in[type].items == 0) continue;
    Duration handled{};
    for (const auto& [name, endpoint] : endpoints_)
      handled += Duration{endpoint->meter.type_nanoseconds[type].get()};
    const auto rates =
        types_.try_emplace(type, types_sampled_).first->second.sample({out[type].bytes, in[type].bytes}, now);
    snapshot.packet_types.push_back({type, packet_type_name(*runtime_.config.get(), type), out[type].items,
                                     out[type].bytes, rates[0], in[type].items, in[type].bytes, rates[1],
                                     seconds(handled)});
  }
  if (elapsed(types_sampled_, now) >= std::chrono::seconds{2}) types_sampled_ = now - std::chrono::seconds{1};
}

std::vector<std::array<double, 4>> Inspector::sample_rates(const Connections& connections) {
  std::vector<std::array<double, 4>> rates;
  rates.reserve(connections.size());
  const std::lock_guard lock{connections_mutex_};
  const TimePoint now = runtime_.shared.now();
  auto earlier = std::exchange(connections_, {});
  connections_.reserve(connections.size());
  for (const auto& connection : connections) {
    connections_.insert(earlier.extract(connection->id));
    Rates<4>& samples = connections_.try_emplace(connection->id, connection->opened).first->second;
    rates.push_back(samples.sample(traffic_of(*connection), now));
  }
  return rates;
}

Inspector::Inspector(RuntimeContext& runtime, const Endpoints& endpoints, const Listeners& listeners,
                     const OffloadPool& offload)
    : runtime_{runtime}, endpoints_{endpoints}, listeners_{listeners}, offload_{offload} {}

std::vector<Stall> Inspector::stalls() {
  Snapshot unused;
  return add_threads(unused);
}

Snapshot Inspector::sample() {
  Snapshot snapshot;
  add_threads(snapshot);
  add_traffic(snapshot);
  snapshot.open_connections = sample_rates(runtime_.registry->connections()).size();
  return snapshot;
}

Snapshot Inspector::summary() {
  Snapshot snapshot;
  add_threads(snapshot);
  add_traffic(snapshot);
  add_totals(runtime_, snapshot);
  snapshot.listeners = listeners_.describe();
  snapshot.offload = describe(offload_.load(), runtime_.config->offload);
  const QueueTotals& queued = snapshot.queued;
  if (queued.send_batches + queued.receive_frames + queued.decoded_batches != 0)
    add_backlogs(runtime_, endpoints_, runtime_.registry->connections(), snapshot);
  return snapshot;
}

Snapshot Inspector::snapshot() {
  Snapshot snapshot;
  add_threads(snapshot);
  add_traffic(snapshot);
  add_totals(runtime_, snapshot);
  snapshot.listeners = listeners_.describe();
  snapshot.offload = describe(offload_.load(), runtime_.config->offload);
  for (const auto& [name, endpoint] : endpoints_) {
    add_slow(runtime_, endpoint->meter.slow_drains, snapshot.slow_drains);
    if (const TickMeter* const ticks = endpoint->meter.ticks())
      add_slow(runtime_, ticks->slow_ticks, snapshot.slow_ticks);
  }
  snapshot.ended_stalls = stall_log_.ended.describe(runtime_.shared.now());
  snapshot.recordings = runtime_.shared.recorder.describe();
  Connections connections = runtime_.registry->connections();
  std::sort(connections.begin(), connections.end(),
            [](const auto& left, const auto& right) { return left->id < right->id; });
  add_backlogs(runtime_, endpoints_, connections, snapshot);
  snapshot.open_connections = connections.size();
  snapshot.connections.reserve(connections.size());
  for (const auto& rates : sample_rates(connections)) {
    ConnectionSnapshot& described =
        snapshot.connections.emplace_back(describe(*connections[snapshot.connections.size()]));
    described.out.packets_per_second = rates[0];
    described.out.wire_bytes_per_second = rates[1];
    described.in.packets_per_second = rates[2];
    described.in.wire_bytes_per_second = rates[3];
  }
  return snapshot;
}

}  // namespace tickferry::detail
