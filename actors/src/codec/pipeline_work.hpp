#pragma once
#include "codec/pipeline.hpp"

namespace tickferry::detail {

/// Shows observers that this thread is working for this connection, and charges the time to both.
class Pipeline::Work {
 public:
  explicit Work(Pipeline& pipeline)
      : pipeline_{pipeline},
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
    const Duration spent =
        pipeline_.context_.shared.now() - thread_.running_since.load(std::memory_order_relaxed);
    pipeline_.counters.nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.busy_nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.running_connection.store(0, std::memory_order_release);
    thread_.workspace.trim();
  }

 private:
  Pipeline& pipeline_;
  CodecThread& thread_;
  bool outermost_;
};

}  // namespace tickferry::detail
