#pragma once
#include <vector>

#include "observe/highlights.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// Follows stalls from one look to the next, and keeps those that have ended. One thread at a time notes.
class StallLog {
 public:
  /// All that there are at `now`.
  void note(const std::vector<StallSnapshot>& stalls, TimePoint now);

  Highlights<StallSnapshot> ended;

 private:
  /// One stall can pass through several handlers and spans, of which the one that took longest gets the
  /// blame.
  struct Lasting {
    void follow(const StallSnapshot& next);

    StallSnapshot blamed;
    StallSnapshot latest = blamed;
    double blamed_seconds = blamed.seconds;
    double latest_seconds = blamed.seconds;  // in the handler or span of `latest`
    double seconds = blamed.seconds;
  };

  std::vector<Lasting> lasting_;
  TimePoint last_look_{};
};

}  // namespace tickferry::detail
