#pragma once
// Not API: which settings a running runtime can change.
#include "tickferry/config.hpp"

namespace tickferry::detail {

/// Throws ConfigError, which names each key that differs and needs a restart. Both are effective().
void check_reloadable(Config running, Config wanted);

}  // namespace tickferry::detail
