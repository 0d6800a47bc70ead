#pragma once

namespace tickferry::detail {

struct RuntimeState;

/// In place of RuntimeState::start(): also starts the middleman and its listener, if [remote] asks for them.
/// Throws std::runtime_error with the cause.
void start_with_remoting(RuntimeState& runtime);

}  // namespace tickferry::detail
