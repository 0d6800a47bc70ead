#pragma once
#include <cstddef>
#include <vector>

#include "table.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::cli {

/// Also those that it does not list. An older server lists all, and gives no count.
std::size_t open_connections(const Snapshot& snapshot);
/// The most of one server's that `top` shows on that screen.
std::size_t connections_shown(Screen screen);
/// What `top` may show of one server.
std::vector<Table> tables_of(const Snapshot& snapshot, Screen screen);

}  // namespace tickferry::cli
