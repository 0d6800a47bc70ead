#include "http/connection_filter.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "http/text.hpp"

namespace tickferry::detail::http {
namespace {

enum class Likeness : std::uint8_t { none, partial, exact };

bool contains_ignoring_case(std::string_view whole, std::string_view part) {
  for (; whole.size() >= part.size(); whole.remove_prefix(1)) {
    if (same_ignoring_case(whole.substr(0, part.size()), part)) return true;
  }
  return false;
}

Likeness likeness_of(const ConnectionSnapshot& connection, std::string_view text) {
  if (text.empty()) return Likeness::partial;  // and not exact for those with no name
  const std::string id = '#' + std::to_string(connection.id);
  if (text == id || same_ignoring_case(connection.name, text)) return Likeness::exact;
  for (const std::string* field : {&connection.name, &id, &connection.loop, &connection.address}) {
    if (contains_ignoring_case(*field, text)) return Likeness::partial;
  }
  return Likeness::none;
}

}  // namespace

double weight_of(const ConnectionSnapshot& connection) noexcept {
  return connection.out.wire_bytes_per_second + connection.in.wire_bytes_per_second +
         static_cast<double>(connection.out.queued_bytes + connection.in.queued_bytes);
}

std::vector<ConnectionSnapshot> ConnectionFilter::apply(std::vector<ConnectionSnapshot> connections) const {
  struct Rank {
    Likeness likeness;
    double weight;
    ConnectionSnapshot* connection;
  };
  std::vector<Rank> ranks;
  for (ConnectionSnapshot& connection : connections) {
    const Likeness likeness = likeness_of(connection, text);
    if (likeness != Likeness::none) ranks.push_back({likeness, weight_of(connection), &connection});
  }
  std::stable_sort(ranks.begin(), ranks.end(), [](const Rank& left, const Rank& right) {
    return std::tie(left.likeness, left.weight) > std::tie(right.likeness, right.weight);
  });
  ranks.resize(std::min(ranks.size(), most));

  std::vector<ConnectionSnapshot> kept;
  kept.reserve(ranks.size());
  for (const Rank& rank : ranks) kept.push_back(std::move(*rank.connection));
  return kept;
}

}  // namespace tickferry::detail::http
