#pragma once
// What a runtime shares with a site's server.
#include <functional>

#include "boundary.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::c {

/// Calls `start` with what `options` ask for. A ConfigError, from that too, becomes TICKFERRY_BAD_CONFIG.
void start_from(const tickferry_runtime_options* options,
                const std::function<void(const Config&, RuntimeOptions)>& start);

Runtime& runtime_at(const tickferry_runtime* runtime);
/// With no name, "main" or the only one.
Endpoint& endpoint_named(const Runtime& runtime, const char* name);
tickferry_ports fields_of(ListenerPorts ports) noexcept;

}  // namespace tickferry::c
