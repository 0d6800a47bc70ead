#include "monitoring/stall_log.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail {
namespace {

// The rest of a frozen tick may be seen after the handler or the span that froze it has returned.
bool says_more(const StallSnapshot& later, const StallSnapshot& earlier) {
  if (later.kind == earlier.kind && later.what == earlier.what) return true;
  const bool vaguer = (later.kind == "tick" || later.kind == "not_draining") && !earlier.what.empty();
  return later.seconds >= earlier.seconds * (vaguer ? 2 : 1);
}

}  // namespace

void StallLog::note(const std::vector<StallSnapshot>& stalls, TimePoint now) {
  const double unseen = seconds(elapsed(last_look_, now));
  for (StallSnapshot& earlier : std::exchange(lasting_, stalls)) {
    const auto same = std::find_if(lasting_.begin(), lasting_.end(), [&](const StallSnapshot& later) {
      return later.where == earlier.where && later.seconds >= unseen;
    });
    if (same == lasting_.end()) {
      ended.add(last_look_, std::move(earlier));
    } else if (!says_more(*same, earlier)) {
      earlier.unix_seconds = same->unix_seconds;
      *same = std::move(earlier);
    }
  }
  last_look_ = now;
}

}  // namespace tickferry::detail
