#pragma once
#include <string>

#include "monitoring/timeline.hpp"

namespace tickferry::detail::http {

/// In Chrome's trace event format, which Perfetto opens. `runtime` supplies the names.
std::string timeline_to_json(const TimelineView& view, const RuntimeContext& runtime);

}  // namespace tickferry::detail::http
