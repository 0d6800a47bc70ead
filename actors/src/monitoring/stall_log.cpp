#include "monitoring/stall_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tickferry::detail {

void StallLog::Lasting::follow(const StallSnapshot& next) {
  if (next.kind == "handler" || next.kind == "codec") {
    latest_seconds = next.seconds;
  } else {  // its seconds are those of the whole stall
    const bool stays = next.kind == latest.kind && next.what == latest.what;
    latest_seconds = stays ? latest_seconds + next.seconds - latest.seconds : 0;
  }
  latest = next;
  seconds = std::max(seconds, next.seconds);
  if (latest_seconds < blamed_seconds) return;
  blamed = next;
  blamed_seconds = latest_seconds;
}

void StallLog::note(const std::vector<StallSnapshot>& stalls, TimePoint now) {
  const double unseen = seconds(elapsed(last_look_, now));
  std::vector<Lasting> before = std::exchange(lasting_, {});
  for (const StallSnapshot& stall : stalls) {
    const auto same = std::find_if(before.begin(), before.end(), [&](const Lasting& each) {
      return each.latest.where == stall.where && stall.seconds >= unseen;
    });
    if (same == before.end()) {
      lasting_.push_back({stall});
    } else {
      lasting_.emplace_back(std::move(*same)).follow(stall);
      before.erase(same);
    }
  }
  for (Lasting& over : before) {
    StallSnapshot& stall = over.blamed;
    if (over.seconds > stall.seconds)
      stall.message += fmt::format("; the whole stall took {:.1f} s", over.seconds);
    stall.seconds = over.seconds;
    stall.unix_seconds = over.latest.unix_seconds;
    ended.add(last_look_, std::move(stall));
  }
  last_look_ = now;
}

}  // namespace tickferry::detail
