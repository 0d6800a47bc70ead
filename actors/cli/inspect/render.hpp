#pragma once
// Snapshots as text. Every string in them may be a hostile server's, and comes out printable.
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tickferry/snapshot.hpp"

namespace tickferry::cli {

/// Every field, one a line, indented by depth.
std::string render_fields(const Snapshot& snapshot);

struct ServerView {
  std::string address{};
  std::optional<Snapshot> snapshot{};
  std::string failure{};  ///< With no snapshot either, the first answer is still awaited.
};

struct Screen {
  std::size_t columns = 80;
  std::size_t rows = 0;  ///< 0: no limit, and only the first rows of the long tables.
};

struct Line {
  enum class Style { plain, heading, alarm };
  std::string text{};
  Style style = Style::plain;
};

/// One frame of `tickferry top`, within the screen.
std::vector<Line> render_top(const std::vector<ServerView>& servers, Screen screen);

}  // namespace tickferry::cli
