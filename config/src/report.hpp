#pragma once
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/config.hpp"

namespace tickferry::settings {

/// Gathers the problems of one configuration, and knows the line of each key that was read.
class Report {
 public:
  /// `root` is the table of a larger file that the keys stand in, if any.
  explicit Report(std::string_view root = {}) : root_{root} {}

  void locate(const std::string& key, std::size_t line) { lines_[key] = line; }
  [[nodiscard]] bool in_file(const std::string& key) const { return lines_.contains(key); }

  /// Keeps only the first problem of a key: later ones follow from it.
  void add(const std::string& key, std::string message);
  [[nodiscard]] bool failed(const std::string& key) const { return problems_.contains(key); }

  /// More problems than anyone reads, so the search for them may stop.
  [[nodiscard]] bool full() const { return problems_.size() > most_problems; }

  void throw_if_any(std::string_view source) const;

 private:
  static constexpr std::size_t most_problems = 100;

  /// A key that is missing takes the line of its table.
  [[nodiscard]] std::size_t line_of(std::string key) const;

  std::string root_;
  std::map<std::string, std::size_t> lines_;
  std::map<std::string, std::string> problems_;
};

}  // namespace tickferry::settings
