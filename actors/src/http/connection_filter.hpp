#pragma once
// Which connections a snapshot lists.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tickferry/snapshot.hpp"

namespace tickferry::detail::http {

/// A second of traffic and what is queued, so that a client that has stopped reading weighs too.
double weight_of(const ConnectionSnapshot& connection) noexcept;

struct ConnectionFilter {
  std::size_t most = SIZE_MAX;
  std::string text{};  // that the name, "#id", loop or address must contain, in either ASCII case

  /// Those whose name or "#id" is the text come first, and then the heaviest. Equals keep their order.
  [[nodiscard]] std::vector<ConnectionSnapshot> apply(std::vector<ConnectionSnapshot> connections) const;
};

}  // namespace tickferry::detail::http
