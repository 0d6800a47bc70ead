#pragma once
#include <atomic>
#include <string>

#include "loop/batch_merger.hpp"
#include "observe/track.hpp"
#include "observe/traffic.hpp"
#include "support/counters.hpp"
#include "support/quick_clock.hpp"
#include "support/versioned.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/detail/workspace.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// A thread that runs codecs: a loop, or a game thread. It writes all of this; observers read the counters.
struct CodecThread {
  Workspace workspace;
  BatchMerger merger;
  LocalCopy<Limits> limits;
  QuickClock clock;
  std::atomic<std::uint64_t> running_connection{0};  // 0 while it runs none
  std::atomic<TimePoint> running_since{};
  Counter busy_nanoseconds;
  Track track;
  Traffic out;
  Traffic in;
};

struct Loop {
  std::size_t number = 0;  // among the runtime's
  std::string pool;
  std::string name;
  std::atomic<std::size_t> connections{0};  // any game thread
  alignas(cache_line_size) CodecThread thread;
};

}  // namespace tickferry::detail
