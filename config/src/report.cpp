#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "text.hpp"

namespace tickferry {
namespace {

std::string describe(std::string_view source, const std::vector<ConfigProblem>& problems) {
  std::string all;
  for (const ConfigProblem& problem : problems) {
    std::string line;
    if (!source.empty()) line += std::string{source} + ": ";
    if (problem.line != 0) line += fmt::format("line {}: ", problem.line);
    if (!problem.key.empty()) line += problem.key + ": ";
    if (!all.empty()) all += '\n';
    all += detail::printable(line + problem.message, std::string::npos);
  }
  return all;
}

}  // namespace

ConfigError::ConfigError(std::string_view source, std::vector<ConfigProblem> problems)
    : std::runtime_error{describe(source, problems)}, problems_{std::move(problems)} {}

namespace settings {

void Report::add(const std::string& key, std::string message) {
  if (!full()) problems_.emplace(key, std::move(message));
}

std::size_t Report::line_of(std::string key) const {
  for (;; key.resize(key.rfind('.'))) {
    if (const auto found = lines_.find(key); found != lines_.end()) return found->second;
    if (key.find('.') == std::string::npos) return 0;
  }
}

void Report::throw_if_any(std::string_view source) const {
  if (problems_.empty()) return;
  const std::string prefix = root_.empty() ? "" : printable(root_) + '.';
  std::vector<ConfigProblem> list;
  list.reserve(problems_.size());
  for (const auto& [key, message] : problems_) list.push_back({line_of(key), prefix + key, message});
  std::stable_sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.line < b.line; });
  if (full())
    list.back() = {.message = fmt::format("there are more problems; only {} are listed", most_problems)};
  throw ConfigError{source, std::move(list)};
}

}  // namespace settings
}  // namespace tickferry
