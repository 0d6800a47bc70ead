#include "snapshot_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>

#include "cells.hpp"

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
    const std::string running =
        site.running.empty() ? "" : "  " + clipped(site.running, 16) + ' ' + short_time(site.running_seconds);
    return table.row(
        site.name,
        {whole_count(site.depth), whole_count(site.waiting_batches), short_time(site.oldest_wait_seconds)},
        right_cell(short_time(site.since_last_drain_seconds) + " ago", 10) + running);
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

Table connection_table(const Snapshot& snapshot, std::size_t most) {
  Table table{
      "CONNECTION",
      {{"OUT B/s"}, {"IN B/s", 6}, {"QUEUED", 6}, {"RATIO", 5}, {"CODEC", 5}, {"RTT", 5}, {"LOSS", 4}},
      "LOOP OR STATE"};
  // A second of traffic and what is queued, so that a client that has stopped reading shows too.
  const auto weight = [](const ConnectionSnapshot& each) {
    return each.out.wire_bytes_per_second + each.in.wire_bytes_per_second +
           static_cast<double>(queued_bytes(each));
  };
  fill(table, snapshot.connections, most, weight, [&](const ConnectionSnapshot& each) {
    const double ratio = each.out.compression_ratio;
    const bool has_rtt = each.rtt_seconds > 0;  // without one, a loss of 0 was not measured either
    Table::Row row =
        table.row(fmt::format("#{} {}", each.id, each.name),
                  {short_count(each.out.wire_bytes_per_second), short_count(each.in.wire_bytes_per_second),
                   whole_count(queued_bytes(each)), ratio < 99.95 ? decimal(ratio, 1) : short_count(ratio),
                   short_time(each.codec_seconds), has_rtt ? short_time(each.rtt_seconds) : "-",
                   has_rtt || each.loss > 0 ? percentage(each.loss) : "-"},
                  each.state == "active" && !each.loop.empty() ? each.loop : each.state);
    if (!each.address.empty()) row.below = "  " + each.address;  // 80 columns have no room beside it
    return row;
  });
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

Table slow_drain_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"SLOW DRAIN", {{"AGO"}, {"TOOK", 5}, {"SHARE", 5}}, "MAIN CAUSE"};
  const auto weight = [](const SlowDrainSnapshot& drain) { return -drain.age_seconds; };
  fill(table, snapshot.slow_drains, most, weight, [&](const SlowDrainSnapshot& drain) {
    const DrainCause* cause = drain.causes.empty() || drain.seconds <= 0 ? nullptr : &drain.causes.front();
    // The two times come from different clocks, so a cause may seem a little longer than its drain.
    return table.row(drain.site,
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

std::vector<Table> tables_of(const Snapshot& snapshot, std::size_t rows) {
  const auto most = [&](std::size_t when_piped) { return rows != 0 ? rows : when_piped; };
  return {site_table(snapshot, most(SIZE_MAX)),     slow_drain_table(snapshot, most(5)),
          loop_table(snapshot, most(SIZE_MAX)),     offload_table(snapshot.offload),
          task_table(snapshot, most(SIZE_MAX)),     packet_type_table(snapshot, most(5)),
          listener_table(snapshot, most(SIZE_MAX)), connection_table(snapshot, most(10))};
}

}  // namespace tickferry::cli
