#include "monitoring/inspector.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "monitoring/rates.hpp"
#include "monitoring/stalls.hpp"
#include "monitoring/traffic.hpp"

namespace tickferry::detail {

namespace {

using Connections = std::vector<std::shared_ptr<ConnectionState>>;

constexpr double nanosecond = 1e-9;

HandlerSnapshot describe(const HandlerStats& handler) {
  return {.name = printable(handler.name, 128),
          .runs = handler.runs,
          .wait_p50_seconds = seconds(handler.wait.p50),
          .wait_p99_seconds = seconds(handler.wait.p99),
          .run_p50_seconds = seconds(handler.run.p50),
          .run_p99_seconds = seconds(handler.run.p99),
          .run_max_seconds = seconds(handler.run.max),
          .wait_total_seconds = seconds(handler.wait.total),
          .run_total_seconds = seconds(handler.run.total)};
}

CacheSnapshot describe(const CompressionCache& cache) {
  CacheSnapshot seen{.hits = cache.hits(), .misses = cache.misses(), .bytes = cache.bytes()};
  if (seen.hits != 0)
    seen.hit_rate = static_cast<double>(seen.hits) / static_cast<double>(seen.hits + seen.misses);
  return seen;
}

void add_timings(const DrainMeter& meter, SiteSnapshot& site) {
  for (const auto& [work, runs] : {std::pair{GameWork::packets, &meter.packet_runs},
                                   std::pair{GameWork::receive_hooks, &meter.receive_hook_runs},
                                   std::pair{GameWork::send_hooks, &meter.send_hooks.runs}}) {
    site.handlers.push_back(describe(HandlerStats{name_of(work), runs->count(), {}, runs->timing()}));
  }
  auto count = meter.drain_counts.begin();
  for (const int bound : DrainMeter::drain_buckets_us)
    site.drain_times.push_back({bound / 1e6, site.busy_drains += (count++)->get()});
  site.busy_drains += count->get();
}

SiteSnapshot describe(const EndpointState& endpoint, const SiteStats& stats, Duration since_last_drain) {
  SiteSnapshot site{.name = endpoint.name,
                    .pool = endpoint.default_pool,
                    .capacity = endpoint.runtime.config->sites.at(endpoint.name).options.capacity,
                    .depth = stats.depth,
                    .depth_bytes = stats.depth_bytes,
                    .peak_depth = stats.peak_depth,
                    .drain_calls = stats.drain_calls,
                    .drained = stats.drained,
                    .drain_seconds = seconds(stats.drain_time),
                    .submitted = stats.submitted,
                    .oldest_wait_seconds = seconds(stats.oldest_wait),
                    .since_last_drain_seconds = seconds(since_last_drain),
                    .running = printable(stats.running, 128),
                    .running_seconds = seconds(stats.running_for),
                    .compression_cache = describe(endpoint.codec_thread.workspace.cache)};
  for (const auto& [outcome, count] : stats.outcomes)
    site.outcomes.push_back({std::string{to_string(outcome)}, count});
  for (const HandlerStats& handler : stats.handlers) site.handlers.push_back(describe(handler));
  add_timings(endpoint.meter, site);
  return site;
}

FlowSnapshot describe_flow(QueueDepth queued, std::uint64_t packets, const Counter& batch,
                           const Counter& wire, std::uint64_t dropped) {
  FlowSnapshot flow{queued.items, queued.bytes, packets, batch.get(), wire.get()};
  flow.dropped = dropped;
  if (flow.wire_bytes != 0)
    flow.compression_ratio = static_cast<double>(flow.batch_bytes) / static_cast<double>(flow.wire_bytes);
  return flow;
}

const char* state_of(const Session& session) {
  if (session.reached(Phase::close_requested)) return "closing";
  return session.reached(Phase::active) ? "active" : "handshake";
}

ConnectionSnapshot describe(const ConnectionState& connection) {
  const CodecCounters& codec = connection.driver.counters;
  const Loop* loop = connection.loop.load();
  return {.id = connection.id,
          .name = connection.name(),
          .site = connection.endpoint().name,
          .state = state_of(connection.session),
          .loop = loop != nullptr ? loop->name : "",
          .out = describe_flow(connection.outbound(), connection.session.send_queue.packets_sent(),
                               codec.batch_bytes_out, codec.wire_bytes_out, connection.stale_packets()),
          .in = describe_flow(connection.driver.intake.queued() + connection.undelivered(),
                              codec.packets_in.get(), codec.decoded.bytes, codec.wire_bytes_in,
                              codec.frames_discarded.get() + connection.driver.intake.dropped()),
          .codec_seconds = static_cast<double>(codec.nanoseconds.get()) * nanosecond,
          .mailbox_messages = codec.mailbox_messages.get(),
          .address = connection.endpoint().runtime.config->inspector.show_addresses ? connection.address : "",
          .rtt_seconds = seconds(connection.driver.intake.rtt()),
          .loss = connection.driver.intake.loss()};
}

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

}  // namespace

/// The earlier samples: a fixed amount for each loop, site and open connection. Only observers take its
/// locks.
class Inspector::Samples {
 public:
  explicit Samples(TimePoint start) : traffic{start}, start_{start} {}

  /// Fills in the loops, the sites and the stalls.
  std::vector<Stall> add_threads(const RuntimeContext& runtime, const Endpoints& endpoints,
                                 Snapshot& snapshot) {
    const Duration threshold = stall_threshold(*runtime.config.get());
    std::vector<Stall> stalls;
    const auto note = [&](std::optional<Stall> stall) {
      if (!stall) return;
      snapshot.stalls.push_back(stall->description);
      stalls.push_back(std::move(*stall));
    };

    const std::lock_guard lock{threads_mutex_};
    const TimePoint now = runtime.shared.now();
    snapshot.uptime_seconds = seconds(elapsed(start_, now));
    for (const auto& [name, endpoint] : endpoints) {
      SiteWatch& watch = sites_.try_emplace(endpoint.get(), start_).first->second;
      const SiteStats stats = endpoint->site.stats();
      note(watch.sample(*endpoint, stats, now, threshold));
      snapshot.sites.push_back(describe(*endpoint, stats, elapsed(watch.last_drain(), now)));
    }
    for (const auto& loop : runtime.loops) {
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
    return stalls;
  }

  void add_connections(const RuntimeContext& runtime, const Connections& connections, Snapshot& snapshot) {
    snapshot.connections.reserve(connections.size());
    const std::lock_guard lock{connections_mutex_};
    const TimePoint now = runtime.shared.now();
    auto earlier = std::exchange(connections_, {});
    for (const auto& connection : connections) {
      connections_.insert(earlier.extract(connection->id));
      ConnectionSnapshot& described = snapshot.connections.emplace_back(describe(*connection));
      FlowSnapshot& out = described.out;
      FlowSnapshot& in = described.in;
      const auto rates =
          connections_.try_emplace(connection->id, connection->opened)
              .first->second.sample({out.packets, out.wire_bytes, in.packets, in.wire_bytes}, now);
      out.packets_per_second = rates[0];
      out.wire_bytes_per_second = rates[1];
      in.packets_per_second = rates[2];
      in.wire_bytes_per_second = rates[3];
    }
  }

  TrafficWatch traffic;

 private:
  const TimePoint start_;
  std::mutex threads_mutex_;
  std::unordered_map<const EndpointState*, SiteWatch> sites_;
  std::unordered_map<const Loop*, Rates<1>> loops_;
  std::mutex connections_mutex_;
  std::unordered_map<ConnectionId, Rates<4>> connections_;
};

Inspector::Inspector(RuntimeContext& runtime, const Endpoints& endpoints)
    : runtime_{runtime}, endpoints_{endpoints}, samples_{std::make_unique<Samples>(runtime.shared.now())} {}

Inspector::~Inspector() = default;

std::vector<Stall> Inspector::stalls() {
  Snapshot unused;
  return samples_->add_threads(runtime_, endpoints_, unused);
}

Snapshot Inspector::summary() {
  Snapshot snapshot;
  samples_->add_threads(runtime_, endpoints_, snapshot);
  samples_->traffic.sample(runtime_, endpoints_, snapshot);
  add_totals(runtime_, snapshot);
  const QueueTotals& queued = snapshot.queued;
  if (queued.send_batches + queued.receive_frames + queued.decoded_batches != 0)
    add_backlogs(runtime_, endpoints_, runtime_.registry->connections(), snapshot);
  return snapshot;
}

Snapshot Inspector::snapshot() {
  Snapshot snapshot;
  samples_->add_threads(runtime_, endpoints_, snapshot);
  samples_->traffic.sample(runtime_, endpoints_, snapshot);
  add_totals(runtime_, snapshot);
  add_slow_drains(runtime_, endpoints_, snapshot);
  snapshot.recordings = runtime_.shared.recorder.describe();
  Connections connections = runtime_.registry->connections();
  std::sort(connections.begin(), connections.end(),
            [](const auto& left, const auto& right) { return left->id < right->id; });
  add_backlogs(runtime_, endpoints_, connections, snapshot);
  samples_->add_connections(runtime_, connections, snapshot);
  return snapshot;
}

}  // namespace tickferry::detail
