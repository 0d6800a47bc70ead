#pragma once

namespace tickferry::detail {

struct RuntimeState;

/// Adds the HTTP listeners that the configuration asks for to a runtime that is being constructed.
/// Throws std::runtime_error if a port or a token cannot be used.
void start_http_services(RuntimeState& runtime);
/// For a site that stays open: ends the waits of the operations in progress, and refuses new ones.
void close_operations(RuntimeState& runtime);

}  // namespace tickferry::detail
