#include "http/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "monitoring/inspector.hpp"
#include "support/log.hpp"

namespace tickferry::detail::http {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string{name} + "=\"";
  for (const char letter : printable(value)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text += '"';
}

/// Handlers can share a name, and a series must not repeat: their totals add up, and the worse quantile wins.
class Families {
 public:
  template <class Number>
  void counter(const std::string& name, const char* help, const std::string& labels, Number value) {
    series(name, "counter", help, "", labels) += static_cast<double>(value);
  }

  template <class Number>
  void gauge(const std::string& name, const char* help, const std::string& labels, Number value) {
    series(name, "gauge", help, "", labels) += static_cast<double>(value);
  }

  void summary(const std::string& name, const char* help, const std::string& labels, std::uint64_t count,
               double sum, const std::map<std::string, double>& quantiles) {
    for (const auto& [quantile, value] : quantiles) {
      double& worst = series(name, "summary", help, "", labels + ',' + label("quantile", quantile));
      worst = std::max(worst, value);
    }
    series(name, "summary", help, "_count", labels) += static_cast<double>(count);
    series(name, "summary", help, "_sum", labels) += sum;
  }

  /// Its buckets must stand in order, which sorting them as text would not give.
  void histogram(const std::string& name, const char* help, const std::string& labels,
                 const std::vector<BucketCount>& buckets, std::uint64_t count, double sum) {
    std::string& lines = family(name, "histogram", help).lines;
    const auto add = [&](const char* suffix, const std::string& more_labels, auto value) {
      lines += fmt::format("tickferry_{}_{}{{{}{}}} {}\n", name, suffix, labels, more_labels, value);
    };
    for (const BucketCount& bucket : buckets)
      add("bucket", ',' + label("le", fmt::format("{}", bucket.up_to_seconds)), bucket.count);
    add("bucket", ',' + label("le", "+Inf"), count);
    add("sum", "", sum);
    add("count", "", count);
  }

  [[nodiscard]] std::string text() const {
    std::string out;
    for (const auto& [name, family] : families_) {
      out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help, family.type);
      out += family.lines;
      for (const auto& [rest_of_name, value] : family.series)
        out += fmt::format("{}{} {}\n", name, rest_of_name, value);
    }
    return out;
  }

 private:
  struct Family {
    const char* type;
    const char* help;
    std::map<std::string, double> series{};
    std::string lines{};
  };

  Family& family(const std::string& name, const char* type, const char* help) {
    return families_.try_emplace("tickferry_" + name, Family{type, help}).first->second;
  }

  double& series(const std::string& name, const char* type, const char* help, const std::string& suffix,
                 const std::string& labels) {
    return family(name, type, help).series[labels.empty() ? suffix : suffix + '{' + labels + '}'];
  }

  std::map<std::string, Family> families_;
};

void add_cache(Families& out, const std::string& owner, const std::string& labels,
               const CacheSnapshot& cache) {
  const std::string name = owner + "_compression_cache";
  out.counter(name + "_hits_total", "Large packets that were found compressed.", labels, cache.hits);
  out.counter(name + "_misses_total", "Large packets that had to be compressed.", labels, cache.misses);
  out.gauge(name + "_bytes", "Memory of the cache of compressed packets.", labels, cache.bytes);
}

void add_loop(Families& out, const LoopSnapshot& loop) {
  const std::string labels = label("loop", loop.name) + ',' + label("pool", loop.pool);
  out.gauge("loop_connections", "Connections whose codec runs on the loop.", labels, loop.connections);
  out.counter("loop_busy_seconds_total", "Time spent in codecs.", labels, loop.busy_seconds);
  out.gauge("loop_backlog", "Batches and frames that wait for the loop.", labels, loop.backlog);
  out.gauge("loop_running_seconds", "Age of the codec work in hand.", labels, loop.running_seconds);
  add_cache(out, "loop", labels, loop.compression_cache);
}

void add_site(Families& out, const SiteSnapshot& site) {
  const std::string labels = label("site", site.name);
  out.gauge("site_capacity", "Jobs that may wait.", labels, site.capacity);
  out.gauge("site_depth", "Jobs that wait.", labels, site.depth);
  out.gauge("site_depth_bytes", "Memory of the jobs that wait.", labels, site.depth_bytes);
  out.gauge("site_peak_depth", "The most jobs that have waited at once.", labels, site.peak_depth);
  out.gauge("site_waiting_batches", "Received batches that wait for the game.", labels, site.waiting_batches);
  out.counter("site_drain_calls_total", "Drains, empty ones too.", labels, site.drain_calls);
  out.counter("site_drained_total", "Jobs run, and packets and events delivered.", labels, site.drained);
  out.counter("site_drain_seconds_total", "Time in drains that did work.", labels, site.drain_seconds);
  out.counter("site_submitted_total", "Jobs submitted.", labels, site.submitted);
  out.gauge("site_oldest_wait_seconds", "Age of the oldest waiting job.", labels, site.oldest_wait_seconds);
  out.gauge("site_since_last_drain_seconds", "Time since a drain.", labels, site.since_last_drain_seconds);
  out.gauge("site_running_seconds", "Age of the handler call in hand.", labels, site.running_seconds);
  out.gauge("site_tasks", "Tasks that have not ended.", labels, site.tasks);
  out.counter("site_tasks_failed_total", "Tasks that ended with an exception.", labels, site.tasks_failed);
  out.histogram("drain_duration_seconds", "Time of each drain that did work.", labels, site.drain_times,
                site.busy_drains, site.drain_seconds);
  if (!site.tick_times.empty())
    out.histogram("tick_duration_seconds", "Time of each tick that the game marked.", labels, site.tick_times,
                  site.ticks, site.tick_seconds);
  for (const SpanSnapshot& span : site.spans) {
    const std::string both = labels + ',' + label("span", span.name);
    out.counter("span_runs_total", "Spans that have ended.", both, span.runs);
    out.counter("span_seconds_total", "Time in spans.", both, span.seconds);
    out.counter("span_self_seconds_total", "Time in spans, without the spans inside them.", both,
                span.self_seconds);
  }
  add_cache(out, "site", labels, site.compression_cache);
  for (const auto& [outcome, count] : site.outcomes) {
    out.counter("site_outcomes_total", "Jobs ended.", labels + ',' + label("outcome", outcome), count);
  }
  for (const HandlerSnapshot& handler : site.handlers) {
    const std::string both = labels + ',' + label("handler", handler.name);
    // The last three are the packet handler and the hooks. A request handler may have one of their names.
    const bool is_job = site.handlers.data() + site.handlers.size() - &handler > 3;
    if (is_job)
      out.summary("handler_wait_seconds", "Time that jobs waited for a drain.", both, handler.runs,
                  handler.wait_total_seconds,
                  {{"0.5", handler.wait_p50_seconds}, {"0.99", handler.wait_p99_seconds}});
    out.summary("handler_run_seconds", "Time that handlers and hooks ran.", both, handler.runs,
                handler.run_total_seconds,
                {{"0.5", handler.run_p50_seconds},
                 {"0.99", handler.run_p99_seconds},
                 {"1", handler.run_max_seconds}});
  }
}

void add_offload(Families& out, const OffloadSnapshot& pool) {
  out.gauge("offload_max_threads", "Threads that the offload pool may start.", "", pool.max_threads);
  out.gauge("offload_threads", "Threads that it has started.", "", pool.threads);
  out.gauge("offload_busy_threads", "Threads that are in an offloaded job.", "", pool.busy_threads);
  out.gauge("offload_capacity", "Offloaded jobs that may wait.", "", pool.capacity);
  out.gauge("offload_depth", "Offloaded jobs that wait.", "", pool.depth);
  out.gauge("offload_depth_bytes", "Memory of the offloaded jobs that wait.", "", pool.depth_bytes);
  out.gauge("offload_peak_depth", "The most offloaded jobs that have waited at once.", "", pool.peak_depth);
  out.gauge("offload_oldest_wait_seconds", "Age of the oldest offloaded job that waits.", "",
            pool.oldest_wait_seconds);
  out.gauge("offload_running_seconds", "Age of the oldest offloaded job in hand.", "", pool.running_seconds);
  out.counter("offload_submitted_total", "Jobs offloaded.", "", pool.submitted);
  for (const auto& [outcome, count] : pool.outcomes)
    out.counter("offload_outcomes_total", "Offloaded jobs ended.", label("outcome", outcome), count);
  for (const HandlerSnapshot& job : pool.jobs) {
    const std::string labels = label("name", job.name);  // Prometheus keeps "job" for itself
    out.summary("offload_wait_seconds", "Time that offloaded jobs waited for a thread.", labels, job.runs,
                job.wait_total_seconds, {{"0.5", job.wait_p50_seconds}, {"0.99", job.wait_p99_seconds}});
    out.summary("offload_run_seconds", "Time that offloaded jobs ran.", labels, job.runs,
                job.run_total_seconds,
                {{"0.5", job.run_p50_seconds}, {"0.99", job.run_p99_seconds}, {"1", job.run_max_seconds}});
  }
}

void add_listener(Families& out, const ListenerSnapshot& listener) {
  const std::string labels = label("listener", listener.name) + ',' + label("site", listener.site) + ',' +
                             label("url", listener.url);
  out.gauge("listener_accepting", "1 while the listener takes new peers.", labels, listener.accepting);
  out.counter("listener_accepted_total", "Peers handed to the site.", labels, listener.accepted);
  out.counter("listener_refused_total", "Peers that the listener turned away.", labels, listener.refused);
}

void add_queue(Families& out, const char* queue, std::uint64_t items, std::uint64_t bytes) {
  out.gauge("queued_items", "Batches or frames queued for all connections.", label("queue", queue), items);
  out.gauge("queued_bytes", "Bytes queued for all connections.", label("queue", queue), bytes);
}

void add_type(Families& out, const std::string& name, const PacketTypeSnapshot& type) {
  const std::string labels = label("type", name);
  const auto add = [&](const char* direction, std::uint64_t packets, std::uint64_t bytes) {
    const std::string both = label("direction", direction) + ',' + labels;
    out.counter("packets_total", "Packets sent and received.", both, packets);
    out.counter("packet_bytes_total", "Bytes of packets, before compression.", both, bytes);
  };
  add("out", type.out_packets, type.out_bytes);
  add("in", type.in_packets, type.in_bytes);
  out.counter("packet_handler_seconds_total", "Time in the packet handler and the receive hooks.", labels,
              type.handler_seconds);
}

// A peer chooses the types that it sends, so the configuration alone decides which series there are.
void add_traffic(Families& out, const Snapshot& snapshot, const Config& config) {
  const auto has_series = [&](std::uint64_t type) {
    return type < config.inspector.metric_types ||
           config.packet_types.contains(static_cast<std::uint16_t>(type));
  };
  add_type(out, "other", {});
  for (std::size_t type = 0; type < packet_type_count; ++type) {
    if (has_series(type)) add_type(out, packet_type_name(config, type), {});
  }
  for (const PacketTypeSnapshot& type : snapshot.packet_types)
    add_type(out, has_series(type.type) ? packet_type_name(config, type.type) : "other", type);
  for (const auto& [direction, traffic] : {std::pair{"out", snapshot.out}, std::pair{"in", snapshot.in}}) {
    out.counter("wire_bytes_total", "Bytes of frames, after compression and encryption.",
                label("direction", direction), traffic.wire_bytes);
  }
}

void add_closed(Families& out, std::string_view cause, std::uint64_t count) {
  out.counter("connections_closed_total", "Connections closed.", label("cause", cause), count);
}

}  // namespace

std::string to_metrics(const Snapshot& snapshot, const Config& config) {
  Families out;
  out.gauge("uptime_seconds", "Time since the runtime started.", "", snapshot.uptime_seconds);
  out.gauge("stalls", "Sites and loops that are stalled now.", "", snapshot.stalls.size());
  for (const LoopSnapshot& loop : snapshot.loops) add_loop(out, loop);
  for (const SiteSnapshot& site : snapshot.sites) add_site(out, site);
  for (const ListenerSnapshot& listener : snapshot.listeners) add_listener(out, listener);
  add_offload(out, snapshot.offload);

  const QueueTotals& queued = snapshot.queued;
  add_queue(out, "send", queued.send_batches, queued.send_bytes);
  add_queue(out, "receive", queued.receive_frames, queued.receive_bytes);
  add_queue(out, "decoded", queued.decoded_batches, queued.decoded_bytes);
  out.counter("stale_packets_total", "Unreliable packets dropped under congestion.", "",
              snapshot.stale_packets);

  add_traffic(out, snapshot, config);

  for (unsigned cause = 0; cause <= UINT8_MAX; ++cause) {
    const std::string_view name = to_string(static_cast<Cause>(cause));
    if (name != "unknown") add_closed(out, name, 0);
  }
  std::uint64_t open = snapshot.opened;
  for (const auto& [cause, count] : snapshot.closed) {
    add_closed(out, cause, count);
    open -= std::min(open, count);
  }
  out.counter("connections_opened_total", "Connections opened.", "", snapshot.opened);
  out.gauge("connections", "Connections open now.", "", open);
  return out.text();
}

}  // namespace tickferry::detail::http
