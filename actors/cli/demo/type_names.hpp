#pragma once
#include "demo/script.hpp"
#include "tickferry/config.hpp"

namespace tickferry::cli {

/// Adds the demo's own packets to `[packet_types]`. It leaves out a type or a name that the configuration has
/// already, and a type that `replayed`, if not null, uses for packets of its own.
void name_packet_types(Config& config, const Script* replayed);

}  // namespace tickferry::cli
