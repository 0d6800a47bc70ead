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
  std::vector<StallSnapshot> lasting_;
  TimePoint last_look_{};
};

}  // namespace tickferry::detail
