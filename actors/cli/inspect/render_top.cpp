#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "cells.hpp"
#include "render.hpp"
#include "snapshot_tables.hpp"

namespace tickferry::cli {
namespace {

using Style = Line::Style;

std::string summary(const ServerView& server) {
  if (!server.snapshot) return server.address + (server.failure.empty() ? "  connecting" : "  down");
  const Snapshot& snapshot = *server.snapshot;
  std::uint64_t closed = 0;
  for (const CauseCount& cause : snapshot.closed) closed += cause.count;
  std::string text = server.address + "  up " + short_time(snapshot.uptime_seconds) + "  " +
                     whole_count(open_connections(snapshot)) + " open  " + whole_count(closed) + " closed";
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

}  // namespace

std::vector<Line> render_top(const std::vector<ServerView>& servers, Screen screen) {
  const std::size_t rows = screen.rows != 0 ? screen.rows : SIZE_MAX;
  std::vector<Line> lines = alarms(servers, screen.columns, std::max<std::size_t>(rows / 2, 1));

  std::vector<std::vector<Table>> sections;
  sections.reserve(servers.size());
  for (const ServerView& server : servers)
    sections.push_back(server.snapshot ? tables_of(*server.snapshot, screen) : std::vector<Table>{});
  const bool spaced = lines.size() + 2 * servers.size() <= rows;
  share_rows(sections, spaced ? rows - lines.size() - 2 * servers.size() : 0);

  for (std::size_t index = 0; index < servers.size(); ++index) {
    if (spaced) lines.emplace_back();
    lines.push_back({summary(servers[index])});
    for (const Table& table : sections[index]) table.append_to(lines);
  }
  lines.resize(std::min(lines.size(), rows));
  for (Line& line : lines) line.text = clipped(line.text, screen.columns);
  return lines;
}

}  // namespace tickferry::cli
