#pragma once
#include <string_view>

namespace tickferry::settings {

/// Whether listeners on these hosts would compete for a port. Names are compared, not resolved.
bool hosts_overlap(std::string_view first, std::string_view second);

}  // namespace tickferry::settings
