#pragma once
// The tables of `top`, and how they share a screen.
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "render.hpp"

namespace tickferry::cli {

struct Table {
  struct Column {
    std::string heading;
    std::size_t width = 7;
  };

  struct Row {
    std::string text;
    std::string below{};  ///< A second line, or nothing.
  };

  std::string title;
  std::vector<Column> columns;
  std::string rest{};  ///< The heading of a last column, which takes the rest of the line.
  std::size_t total = 0;
  std::vector<Row> rows{};  ///< Those that may be shown, most telling first.
  std::size_t shown = 0;

  [[nodiscard]] Row row(std::string_view name, const std::vector<std::string>& figures,
                        std::string_view last = {}) const;
  /// The heading and the rows that are shown, or nothing if none is.
  void append_to(std::vector<Line>& lines) const;
};

/// Deals `room` lines out among the tables of all servers, a row each in turn. A table's first row brings its
/// heading.
void share_rows(std::vector<std::vector<Table>>& sections, std::size_t room);

}  // namespace tickferry::cli
