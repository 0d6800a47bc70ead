#include "table.hpp"

#include <algorithm>

#include "cells.hpp"

namespace tickferry::cli {

Table::Row Table::row(std::string_view name, const std::vector<std::string>& figures,
                      std::string_view last) const {
  constexpr std::size_t name_columns = 20;
  std::string text = left_cell(name, name_columns);
  for (std::size_t index = 0; index < columns.size(); ++index)
    text += ' ' + right_cell(figures[index], columns[index].width);
  return {last.empty() ? text : text.append("  ").append(last)};
}

void Table::append_to(std::vector<Line>& lines) const {
  if (shown == 0) return;
  const std::string part = shown < total ? ' ' + whole_count(shown) + '/' + whole_count(total) : "";
  std::vector<std::string> headings;
  headings.reserve(columns.size());
  for (const Column& column : columns) headings.push_back(column.heading);
  lines.push_back({row(title + part, headings, rest).text, Line::Style::heading});
  for (std::size_t index = 0; index < shown; ++index) {
    lines.push_back({rows[index].text});
    if (!rows[index].below.empty()) lines.push_back({rows[index].below});
  }
}

void share_rows(std::vector<std::vector<Table>>& sections, std::size_t room) {
  std::size_t kinds = 0;
  for (const std::vector<Table>& tables : sections) kinds = std::max(kinds, tables.size());
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t kind = 0; kind < kinds; ++kind) {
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

}  // namespace tickferry::cli
