#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "cells.hpp"
#include "render.hpp"

namespace tickferry::cli {
namespace {

using Style = Line::Style;

constexpr std::size_t name_columns = 20;
constexpr std::size_t figure_columns = 7;
constexpr std::size_t piped_connections = 10;

std::string count(std::uint64_t value) { return short_count(static_cast<double>(value)); }

struct Column {
  std::string heading;
  std::size_t width = figure_columns;
};

struct Row {
  std::string text;
  std::string below{};  // a second line, or nothing
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::string rest;
  std::size_t total = 0;
  std::vector<Row> rows{};  // those that may be shown, most telling first
  std::size_t shown = 0;

  [[nodiscard]] Row row(std::string_view name, const std::vector<std::string>& figures,
                        std::string_view last) const {
    std::string text = left_cell(name, name_columns);
    for (std::size_t index = 0; index < columns.size(); ++index)
      text += ' ' + right_cell(figures[index], columns[index].width);
    return {last.empty() ? text : text.append("  ").append(last)};
  }
};

/// A row for each of the `most` heaviest items; equals keep their order.
template <class Item, class Weight, class Format>
void fill(Table& table, const std::vector<Item>& items, std::size_t most, Weight weight, Format format) {
  std::vector<std::reference_wrapper<const Item>> order(items.begin(), items.end());
  std::stable_sort(order.begin(), order.end(),
                   [&](const Item& a, const Item& b) { return weight(a) > weight(b); });
  table.total = items.size();
  for (std::size_t index = 0; index < std::min(most, order.size()); ++index)
    table.rows.push_back(format(order[index].get()));
}

Table site_table(const Snapshot& snapshot, std::size_t most) {
  Table table{"SITE", {{"JOBS"}, {"BATCHES"}, {"OLDEST"}}, "LAST DRAIN  RUNNING"};
  const auto weight = [](const SiteSnapshot& site) {
    return std::floor(std::max(site.oldest_wait_seconds, site.running_seconds));
  };
  fill(table, snapshot.sites, most, weight, [&](const SiteSnapshot& site) {
    const std::string running =
        site.running.empty() ? "" : "  " + clipped(site.running, 16) + ' ' + short_time(site.running_seconds);
    return table.row(site.name,
                     {count(site.depth), count(site.waiting_batches), short_time(site.oldest_wait_seconds)},
                     right_cell(short_time(site.since_last_drain_seconds) + " ago", 10) + running);
  });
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
                     {count(loop.connections), decimal(loop.busy_share * 100, 0) + '%', count(loop.backlog),
                      hit_rate(loop.compression_cache)},
                     loop.running.empty() ? "" : running);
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
    Row row =
        table.row(fmt::format("#{} {}", each.id, each.name),
                  {short_count(each.out.wire_bytes_per_second), short_count(each.in.wire_bytes_per_second),
                   count(queued_bytes(each)), ratio < 99.95 ? decimal(ratio, 1) : short_count(ratio),
                   short_time(each.codec_seconds), has_rtt ? short_time(each.rtt_seconds) : "-",
                   has_rtt || each.loss > 0 ? percentage(each.loss) : "-"},
                  each.state == "active" && !each.loop.empty() ? each.loop : each.state);
    if (!each.address.empty()) row.below = "  " + each.address;  // 80 columns have no room beside it
    return row;
  });
  return table;
}

std::string summary(const ServerView& server) {
  if (!server.snapshot) return server.address + (server.failure.empty() ? "  connecting" : "  down");
  const Snapshot& snapshot = *server.snapshot;
  std::uint64_t closed = 0;
  for (const CauseCount& cause : snapshot.closed) closed += cause.count;
  std::string text = server.address + "  up " + short_time(snapshot.uptime_seconds) + "  " +
                     count(snapshot.connections.size()) + " open  " + count(closed) + " closed";
  if (!snapshot.recent_closes.empty()) {
    const CloseSnapshot& last = snapshot.recent_closes.front();
    text += " (" + last.cause + ", " + short_time(last.age_seconds) + " ago)";
  }
  return text;
}

/// Stalls, then servers that are down, in at most `rows` lines.
std::vector<Line> alarms(const std::vector<ServerView>& servers, std::size_t columns, std::size_t rows) {
  std::vector<std::string> messages;
  bool all_known = true;
  for (const ServerView& server : servers) {
    all_known = all_known && server.snapshot;
    if (!server.snapshot) continue;
    for (const StallSnapshot& stall : server.snapshot->stalls)
      messages.push_back("STALL " + server.address + ": " + stall.message);
  }
  for (const ServerView& server : servers) {
    if (!server.failure.empty()) messages.push_back("DOWN  " + server.address + ": " + server.failure);
  }
  if (messages.empty()) return {{all_known ? "No stalls." : "Waiting for answers."}};

  const std::size_t lines_each = std::clamp<std::size_t>(rows / messages.size(), 1, 4);
  std::vector<Line> lines;
  for (const std::string& message : messages) {
    for (std::string& text : wrapped(message, columns, lines_each))
      lines.push_back({std::move(text), Style::alarm});
  }
  if (lines.size() > rows) {
    lines.resize(rows);
    if (rows > 1) lines.back().text = fmt::format("... and {} more", messages.size() - rows + 1);
  }
  return lines;
}

/// Deals `room` lines out among the tables, a row each in turn. A table's first row brings its heading.
void share_rows(std::vector<std::vector<Table>>& sections, std::size_t room) {
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t kind = 0; kind < 3; ++kind) {
      for (std::vector<Table>& tables : sections) {
        if (kind >= tables.size()) continue;
        Table& table = tables[kind];
        if (table.shown == table.rows.size()) continue;
        const std::size_t cost =
            (table.shown == 0 ? 2U : 1U) + (table.rows[table.shown].below.empty() ? 0U : 1U);
        if (cost > room) continue;
        room -= cost;
        table.shown += 1;
        dealt = true;
      }
    }
  }
}

void append(std::vector<Line>& lines, const Table& table) {
  if (table.shown == 0) return;
  const std::string part =
      table.shown < table.total ? ' ' + count(table.shown) + '/' + count(table.total) : "";
  std::vector<std::string> headings;
  headings.reserve(table.columns.size());
  for (const Column& column : table.columns) headings.push_back(column.heading);
  lines.push_back({table.row(table.title + part, headings, table.rest).text, Style::heading});
  for (std::size_t index = 0; index < table.shown; ++index) {
    lines.push_back({table.rows[index].text});
    if (!table.rows[index].below.empty()) lines.push_back({table.rows[index].below});
  }
}

}  // namespace

std::vector<Line> render_top(const std::vector<ServerView>& servers, Screen screen) {
  const std::size_t rows = screen.rows != 0 ? screen.rows : SIZE_MAX;
  std::vector<Line> lines = alarms(servers, screen.columns, std::max<std::size_t>(rows / 2, 1));

  std::vector<std::vector<Table>> sections;
  for (const ServerView& server : servers) {
    std::vector<Table>& tables = sections.emplace_back();
    if (!server.snapshot) continue;
    tables = {site_table(*server.snapshot, rows), loop_table(*server.snapshot, rows),
              connection_table(*server.snapshot, screen.rows != 0 ? rows : piped_connections)};
  }
  const bool spaced = lines.size() + 2 * servers.size() <= rows;
  share_rows(sections, spaced ? rows - lines.size() - 2 * servers.size() : 0);

  for (std::size_t index = 0; index < servers.size(); ++index) {
    if (spaced) lines.emplace_back();
    lines.push_back({summary(servers[index])});
    for (const Table& table : sections[index]) append(lines, table);
  }
  lines.resize(std::min(lines.size(), rows));
  for (Line& line : lines) line.text = clipped(line.text, screen.columns);
  return lines;
}

}  // namespace tickferry::cli
