#pragma once
/// @file
/// A pair of transports with no socket.
#include <memory>
#include <utility>

#include "tickferry/transport.hpp"

namespace tickferry {

/// Two transports joined in memory, for tests and for a client inside the server's process. Frames sent
/// before the other end is opened wait for it, up to 64 MiB. A paused end holds its sender back.
/// Closing or destroying one end closes the other. Any thread may use or destroy either.
std::pair<std::unique_ptr<Transport>, std::unique_ptr<Transport>> make_memory_pair();

}  // namespace tickferry
