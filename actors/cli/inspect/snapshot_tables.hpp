#pragma once
#include <cstddef>
#include <vector>

#include "table.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::cli {

/// What `top` may show of one server on a screen of `rows`, which is as in Screen.
std::vector<Table> tables_of(const Snapshot& snapshot, std::size_t rows);

}  // namespace tickferry::cli
