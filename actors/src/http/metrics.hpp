#pragma once
#include <string>

#include "tickferry/config.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail::http {

/// Prometheus's text format, version 0.0.4. It does not read `snapshot.connections`.
std::string to_metrics(const Snapshot& snapshot, const Config& config);

}  // namespace tickferry::detail::http
