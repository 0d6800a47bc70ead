#pragma once
#include "codec/pipeline.hpp"

namespace tickferry::detail {

/// Shows observers that this thread is working for this connection, and charges the time to both.
class Pipeline::Work {
 public:
  /// `name` is a literal, for the timeline.
  explicit Work(Pipeline& pipeline, const char* name = "control")
      : pipeline_{pipeline},
        name_{name},
        thread_{*pipeline.thread_},
        outermost_{thread_.running_connection.load(std::memory_order_relaxed) == 0} {
    if (!outermost_) return;
    thread_.running_since.store(pipeline_.context_.shared.now(), std::memory_order_relaxed);
    thread_.running_connection.store(pipeline_.context_.id, std::memory_order_release);
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() {
    if (!outermost_) return;
    const TimePoint began = thread_.running_since.load(std::memory_order_relaxed);
    const Duration spent = pipeline_.context_.shared.now() - began;
    pipeline_.context_.shared.pulse.set(began + spent);
    if (thread_.track.on()) [[unlikely]] {
      const Span span{name_, began, spent, pipeline_.context_.id, 1};
      pipeline_.offloaded_ ? thread_.track.add_or_join(span) : thread_.track.add(span);
    }
    pipeline_.counters.nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.busy_nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.running_connection.store(0, std::memory_order_release);
    thread_.workspace.trim();
  }

 private:
  Pipeline& pipeline_;
  const char* name_;
  CodecThread& thread_;
  bool outermost_;
};

}  // namespace tickferry::detail
