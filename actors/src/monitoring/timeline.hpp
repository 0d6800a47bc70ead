#pragma once
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "game/endpoint_state.hpp"

namespace tickferry::detail {

/// What each game thread and loop did in a stretch of time, with what it is still in. It may be moved,
/// but not copied.
struct TimelineView {
  struct Thread {
    std::string name;
    Track::Contents contents;  // `full` only if that has cost it a part of the stretch
  };

  TimePoint began;
  std::vector<Thread> threads;
  std::list<std::string> names{};  // of unfinished spans, which the runtime does not keep
};

/// Turns the threads' tracks on and off, and reads them. Any thread.
class Timeline {
 public:
  Timeline(RuntimeContext& runtime, const Endpoints& endpoints);

  /// Has the tracks on all the time, or not. Only turning them on can throw, for lack of memory.
  void keep(bool always);
  /// The last `length` if the tracks are kept on, and otherwise the next, or what of it precedes a shutdown.
  /// Nothing if another caller is waiting for that.
  std::optional<TimelineView> view(Duration length);

 private:
  struct Row {
    std::string name;
    CodecThread* thread;
    const EndpointState* endpoint;  // null for a loop
  };

  void switch_tracks();

  RuntimeContext& runtime_;
  std::vector<Row> rows_;
  std::mutex mutex_;
  bool always_ = false;
  bool capturing_ = false;
};

}  // namespace tickferry::detail
