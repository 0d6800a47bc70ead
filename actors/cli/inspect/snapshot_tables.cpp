#include "snapshot_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>

#include "cells.hpp"
#include "http/connection_filter.hpp"

namespace tickferry::cli {
namespace {

/// A row for each of the `most` heaviest items; equals keep their order.
template <class Item, class Weight, class MakeRow>
void fill(Table& table, const std::vector<Item>& items, std::size_t most, Weight weight, MakeRow make_row) {
  std::vector<std::reference_wrapper<const Item>> order(items.begin(), items.end());
  std::stable_sort(order.begin(), order.end(),
                   [&](const Item& a, const Item& b) { return weight(a) > weight(b); });
  table.total = items.size();
  for (std::size_t index = 0; index < std::min(most, order.size()); ++index)
    table.rows.push_back(make_row(order[index].get()));
}

Table site_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"SITE", {{"JOBS"}, {"BATCHES"}, {"OLDEST"}}, "LAST DRAIN  RUNNING"};
  const auto weight = [](const SiteSnapshot& site) {
    return std::floor(std::max(site.oldest_wait_seconds, site.running_seconds));
  };
  fill(table, snapshot.sites, most, weight, [&](const SiteSnapshot& site) {
    const std::string running = site.running.empty()
                                    ? site.running_span
                                    : clipped(site.running, 16) + ' ' + short_time(site.running_seconds);
    return table.row(
        site.name,
        {whole_count(site.depth), whole_count(site.waiting_batches), short_time(site.oldest_wait_seconds)},
        right_cell(short_time(site.since_last_drain_seconds) + " ago", 10) + (running.empty() ? "" : "  ") +
            running);
  });
  return table;
}

Table task_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"TASKS OF SITE", {{"ALIVE"}, {"FAILED"}}};
  std::vector<SiteSnapshot> sites = snapshot.sites;
  std::erase_if(sites, [](const SiteSnapshot& site) { return site.tasks == 0 && site.tasks_failed == 0; });
  const auto weight = [](const SiteSnapshot& site) { return site.tasks; };
  fill(table, sites, most, weight, [&](const SiteSnapshot& site) {
    return table.row(site.name, {whole_count(site.tasks), whole_count(site.tasks_failed)});
  });
  return table;
}

Table offload_table(const OffloadSnapshot& pool) {
  Table table{"OFFLOAD", {{"JOBS"}, {"OLDEST"}, {"MISSED"}}, "RUNNING LONGEST"};
  if (pool.submitted == 0) return table;
  std::uint64_t missed = 0;
  for (const auto& [outcome, count] : pool.outcomes) {
    if (outcome == "full" || outcome == "timed_out" || outcome == "still_running") missed += count;
  }
  table.total = 1;
  table.rows.push_back(table.row(
      whole_count(pool.busy_threads) + " of " + whole_count(pool.max_threads) + " busy",
      {whole_count(pool.depth), short_time(pool.oldest_wait_seconds), whole_count(missed)},
      pool.running.empty() ? "" : clipped(pool.running, 24) + ' ' + short_time(pool.running_seconds)));
  return table;
}

std::string hit_rate(const CacheSnapshot& cache) {
  return cache.hits == 0 && cache.misses == 0 ? "-" : decimal(cache.hit_rate * 100, 0) + '%';
}

Table loop_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"LOOP", {{"CONNS"}, {"BUSY"}, {"BACKLOG"}, {"CACHED"}}, "RUNNING"};
  const auto weight = [](const LoopSnapshot& loop) {
    return std::floor(loop.busy_share * 4);
  };  // coarse, so rows stay put
  fill(table, snapshot.loops, most, weight, [&](const LoopSnapshot& loop) {
    const std::string running = fmt::format("{} #{} {}", clipped(loop.running, 14), loop.running_connection,
                                            short_time(loop.running_seconds));
    return table.row(loop.name,
                     {whole_count(loop.connections), decimal(loop.busy_share * 100, 0) + '%',
                      whole_count(loop.backlog), hit_rate(loop.compression_cache)},
                     loop.running.empty() ? "" : running);
  });
  return table;
}

Table listener_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"LISTENER", {{"OPEN", 4}, {"TAKEN", 6}, {"REFUSED"}}, "URL AND SITE"};
  const auto weight = [](const ListenerSnapshot& listener) { return listener.accepting == 0; };
  fill(table, snapshot.listeners, most, weight, [&](const ListenerSnapshot& listener) {
    return table.row(listener.name,
                     {listener.accepting != 0 ? "yes" : "no", whole_count(listener.accepted),
                      whole_count(listener.refused)},
                     listener.url + ' ' + listener.site);
  });
  return table;
}

std::uint64_t queued_bytes(const ConnectionSnapshot& connection) {
  return connection.out.queued_bytes + connection.in.queued_bytes;
}

std::string percentage(double share) {
  return decimal(share * 100, share > 0 && share < 0.0995 ? 1 : 0) + '%';
}

Table connection_table(const Snapshot& snapshot, Screen screen) {
  Table table{
      "CONNECTION",
      {{"OUT B/s"}, {"IN B/s", 6}, {"QUEUED", 6}, {"RATIO", 5}, {"CODEC", 5}, {"RTT", 5}, {"LOSS", 4}},
      "LOOP OR STATE"};
  // The other columns fill 80, so the transport's needs a wider screen.
  const Table::Column transport{"TRANSPORT", 9};
  const bool wide = screen.columns > Screen{}.columns + transport.width;
  if (wide) table.columns.push_back(transport);
  fill(table, snapshot.connections, connections_shown(screen), detail::http::weight_of,
       [&](const ConnectionSnapshot& each) {
         const double ratio = each.out.compression_ratio;
         const bool has_rtt = each.rtt_seconds > 0;  // without one, a loss of 0 was not measured either
         Table::Row row = table.row(
             fmt::format("#{} {}", each.id, each.name),
             {short_count(each.out.wire_bytes_per_second), short_count(each.in.wire_bytes_per_second),
              whole_count(queued_bytes(each)), ratio < 99.95 ? decimal(ratio, 1) : short_count(ratio),
              short_time(each.codec_seconds), has_rtt ? short_time(each.rtt_seconds) : "-",
              has_rtt || each.loss > 0 ? percentage(each.loss) : "-",
              each.transport.empty() ? "-" : each.transport},
             each.state == "active" && !each.loop.empty() ? each.loop : each.state);
         if (!each.address.empty()) row.below = "  " + each.address;  // 80 columns have no room beside it
         return row;
       });
  table.total = open_connections(snapshot);
  return table;
}

/// A type that the server has not named comes with its number for a name.
std::string type_in_words(std::uint64_t type, const std::string& name) {
  const std::string number = std::to_string(type);
  return name.empty() || name == number ? "type " + number : name;
}

std::string cause_in_words(const DrainCause& cause) {
  constexpr std::size_t longest_type = 24;  // so that the connection still shows
  std::string what = cause.handler;
  const char* link = "for";
  if (!cause.type_name.empty()) {
    const std::string type = clipped(type_in_words(cause.type, cause.type_name), longest_type);
    what = cause.handler == "packets" ? type : cause.handler + ": " + type;
    link = cause.handler == "send_hooks" ? "to" : "from";
  }
  if (cause.connection == 0) return what;
  return fmt::format("{} {} #{}{}{}", what, link, cause.connection, cause.connection_name.empty() ? "" : " ",
                     cause.connection_name);
}

/// The longest goes first, so that milder ones do not push it off the screen. Then the newest.
template <class Slow>
auto worst_then_newest(const std::vector<Slow>& all) {
  const auto worst = std::max_element(all.begin(), all.end(),
                                      [](const Slow& a, const Slow& b) { return a.seconds < b.seconds; });
  return [worst](const Slow& each) { return std::pair{&each == &*worst, -each.age_seconds}; };
}

Table ended_stall_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"ENDED STALL", {{"AGO"}, {"TOOK", 5}}, "WHERE"};
  fill(table, snapshot.ended_stalls, most, worst_then_newest(snapshot.ended_stalls),
       [&](const StallSnapshot& stall) {
         const DrainCause place{stall.what.empty() ? stall.kind : stall.what, stall.type, stall.type_name,
                                stall.connection, stall.connection_name};
         return table.row(stall.where, {short_time(stall.age_seconds), short_time(stall.seconds)},
                          cause_in_words(place));
       });
  return table;
}

/// A handler explains more than the drain or the span around it, if it took most of that time.
std::pair<double, std::string> main_cause(const SlowTickSnapshot& tick) {
  std::pair<double, std::string> cause{tick.self_seconds, "outside of every span"};
  if (!tick.spans.empty() && tick.spans.front().self_seconds >= cause.first)
    cause = {tick.spans.front().self_seconds, tick.spans.front().name};
  if (!tick.causes.empty() && tick.causes.front().seconds >= cause.first / 2)
    cause = {tick.causes.front().seconds, cause_in_words(tick.causes.front())};
  return cause;
}

Table slow_tick_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"SLOW TICK", {{"AGO"}, {"TOOK", 5}, {"SHARE", 5}}, "MAIN CAUSE"};
  fill(table, snapshot.slow_ticks, most, worst_then_newest(snapshot.slow_ticks),
       [&](const SlowTickSnapshot& tick) {
         const auto [seconds, words] = main_cause(tick);
         return table.row(fmt::format("{} {}", tick.site, tick.tick),
                          {short_time(tick.age_seconds), short_time(tick.seconds),
                           tick.seconds > 0 ? percentage(std::min(seconds / tick.seconds, 1.0)) : "-"},
                          words);
       });
  return table;
}

Table span_table(const Snapshot& snapshot, std::size_t most) {
  using Entry = std::pair<const SiteSnapshot*, const SpanSnapshot*>;
  Table table{"SPAN", {{"BUSY"}, {"MEAN"}, {"LONGEST"}}, "SITE"};
  std::vector<Entry> spans;
  for (const SiteSnapshot& site : snapshot.sites) {
    for (const SpanSnapshot& span : site.spans) {
      if (span.runs != 0) spans.emplace_back(&site, &span);
    }
  }
  const auto weight = [](const Entry& entry) { return entry.second->busy_share; };
  fill(table, spans, most, weight, [&](const Entry& entry) {
    const SpanSnapshot& span = *entry.second;
    return table.row(span.name,
                     {percentage(span.busy_share), short_time(span.seconds / static_cast<double>(span.runs)),
                      short_time(span.max_seconds)},
                     entry.first->name);
  });
  return table;
}

Table slow_drain_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"SLOW DRAIN", {{"AGO"}, {"TOOK", 5}, {"SHARE", 5}}, "MAIN CAUSE"};
  fill(table, snapshot.slow_drains, most, worst_then_newest(snapshot.slow_drains),
       [&](const SlowDrainSnapshot& drain) {
         const DrainCause* cause =
             drain.causes.empty() || drain.seconds <= 0 ? nullptr : &drain.causes.front();
         // The two times come from different clocks, so a cause may seem a little longer than its drain.
         return table.row(
             drain.site,
             {short_time(drain.age_seconds), short_time(drain.seconds),
              cause != nullptr ? percentage(std::min(cause->seconds / drain.seconds, 1.0)) : "-"},
             cause != nullptr ? cause_in_words(*cause) : "unknown");
       });
  return table;
}

Table packet_type_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"PACKET TYPE", {{"OUT B/s"}, {"IN B/s"}, {"HANDLER"}}};
  const auto weight = [](const PacketTypeSnapshot& each) {
    return std::pair{each.out_bytes_per_second + each.in_bytes_per_second, each.out_bytes + each.in_bytes};
  };
  fill(table, snapshot.packet_types, most, weight, [&](const PacketTypeSnapshot& each) {
    return table.row(type_in_words(each.type, each.name),
                     {short_count(each.out_bytes_per_second), short_count(each.in_bytes_per_second),
                      short_time(each.handler_seconds)});
  });
  return table;
}

}  // namespace

std::size_t open_connections(const Snapshot& snapshot) {
  return std::max<std::size_t>(snapshot.open_connections, snapshot.connections.size());
}

std::size_t connections_shown(Screen screen) { return screen.rows != 0 ? screen.rows : 10; }

std::vector<Table> tables_of(const Snapshot& snapshot, Screen screen) {
  const auto most = [&](std::size_t when_piped) { return screen.rows != 0 ? screen.rows : when_piped; };
  return {site_table(snapshot, most(SIZE_MAX)), ended_stall_table(snapshot, most(3)),
          slow_tick_table(snapshot, most(5)),   slow_drain_table(snapshot, most(5)),
          span_table(snapshot, most(8)),        loop_table(snapshot, most(SIZE_MAX)),
          offload_table(snapshot.offload),      task_table(snapshot, most(SIZE_MAX)),
          packet_type_table(snapshot, most(5)), listener_table(snapshot, most(SIZE_MAX)),
          connection_table(snapshot, screen)};
}

}  // namespace tickferry::cli
