#include "monitoring/describe.hpp"

#include "game/connection_state.hpp"
#include "observe/seconds.hpp"

namespace tickferry::detail {
namespace {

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

void add_timings(const DrainMeter& meter, SiteSnapshot& site) {
  for (const auto& [work, runs] : {std::pair{GameWork::packets, &meter.packet_runs},
                                   std::pair{GameWork::receive_hooks, &meter.receive_hook_runs},
                                   std::pair{GameWork::send_hooks, &meter.send_hooks.runs}}) {
    site.handlers.push_back(describe(HandlerStats{name_of(work), runs->count(), {}, runs->timing()}));
  }
  site.busy_drains = meter.drain_times.describe(site.drain_times);
}

FlowSnapshot describe_flow(QueueDepth queued, std::uint64_t packets, std::uint64_t batch, std::uint64_t wire,
                           std::uint64_t dropped) {
  FlowSnapshot flow{queued.items, queued.bytes, packets, batch, wire};
  flow.dropped = dropped;
  if (flow.wire_bytes != 0)
    flow.compression_ratio = static_cast<double>(flow.batch_bytes) / static_cast<double>(flow.wire_bytes);
  return flow;
}

const char* state_of(const Session& session) {
  if (session.reached(Phase::close_requested)) return "closing";
  return session.reached(Phase::active) ? "active" : "handshake";
}

}  // namespace

CacheSnapshot describe(const CompressionCache& cache) {
  CacheSnapshot seen{.hits = cache.hits(), .misses = cache.misses(), .bytes = cache.bytes()};
  if (seen.hits != 0)
    seen.hit_rate = static_cast<double>(seen.hits) / static_cast<double>(seen.hits + seen.misses);
  return seen;
}

SiteSnapshot describe(const EndpointState& endpoint, const SiteStats& stats, const Whereabouts& place,
                      Duration since_last_drain) {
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
                    .running = place.handler,
                    .running_seconds = seconds(place.handler_age),
                    .compression_cache = describe(endpoint.codec_thread.workspace.cache),
                    .tasks = stats.tasks,
                    .tasks_failed = stats.tasks_failed,
                    .running_span = place.span_path()};
  for (const auto& [outcome, count] : stats.outcomes)
    site.outcomes.push_back({std::string{to_string(outcome)}, count});
  for (const HandlerStats& handler : stats.handlers) site.handlers.push_back(describe(handler));
  add_timings(endpoint.meter, site);
  return site;
}

OffloadSnapshot describe(OffloadPool::Load load, const OffloadConfig& config) {
  SiteStats& queue = load.queue;
  OffloadSnapshot pool{.max_threads = config.threads,
                       .threads = load.threads,
                       .busy_threads = load.running.size(),
                       .capacity = config.capacity,
                       .depth = queue.depth,
                       .depth_bytes = queue.depth_bytes,
                       .peak_depth = queue.peak_depth,
                       .submitted = queue.submitted,
                       .oldest_wait_seconds = seconds(queue.oldest_wait)};
  for (const Outcome outcome : {Outcome::done, Outcome::failed, Outcome::full, Outcome::closed,
                                Outcome::cancelled, Outcome::timed_out, Outcome::still_running}) {
    pool.outcomes.push_back({std::string{to_string(outcome)}, queue.outcomes[outcome]});
  }
  if (!load.running.empty()) {
    pool.running = printable(load.running.front().name, 128);
    pool.running_seconds = seconds(load.running.front().age);
  }
  for (const HandlerStats& job : queue.handlers) pool.jobs.push_back(describe(job));
  return pool;
}

Rates<4>::Values traffic_of(const ConnectionState& connection) {
  const CodecCounters& codec = connection.driver.counters;
  const GuestCounters& guests = connection.sent_by_guests;
  return {connection.session.send_queue.packets_sent() + guests.packets.get(),
          codec.wire_bytes_out.get() + guests.wire_bytes.get(), codec.packets_in.get(),
          codec.wire_bytes_in.get()};
}

ConnectionSnapshot describe(const ConnectionState& connection) {
  const auto [packets_out, wire_out, packets_in, wire_in] = traffic_of(connection);
  const CodecCounters& codec = connection.driver.counters;
  const GuestCounters& guests = connection.sent_by_guests;
  const Loop* loop = connection.loop.load();
  return {.id = connection.id,
          .name = connection.name(),
          .site = connection.endpoint().name,
          .state = state_of(connection.session),
          .loop = loop != nullptr ? loop->name : "",
          .out = describe_flow(connection.outbound(), packets_out,
                               codec.batch_bytes_out.get() + guests.batch_bytes.get(), wire_out,
                               connection.stale_packets()),
          .in = describe_flow(connection.driver.intake.queued() + connection.undelivered(), packets_in,
                              codec.decoded.bytes.get(), wire_in,
                              codec.frames_discarded.get() + connection.driver.intake.dropped()),
          .codec_seconds = seconds(Duration{codec.nanoseconds.get() + guests.nanoseconds.get()}),
          .mailbox_messages = codec.mailbox_messages.get(),
          .address = connection.endpoint().runtime.config->inspector.show_addresses ? connection.address : "",
          .rtt_seconds = seconds(connection.driver.intake.rtt()),
          .loss = connection.driver.intake.loss(),
          .transport = connection.provenance ? connection.provenance->transport() : "",
          .listener = connection.provenance ? connection.provenance->listener() : ""};
}

}  // namespace tickferry::detail
