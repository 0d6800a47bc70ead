#pragma once
#include <caf/fwd.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "framework/run_queue.hpp"
#include "platform/platform.hpp"

namespace tickferry::detail {

struct RuntimeState;

/// The threads of one actor system: the default pool's loops, the other loops, and last the control worker.
/// It outlives that system.
class Workers {
 public:
  explicit Workers(const RuntimeState& runtime);
  /// Waits for the threads that CAF detaches and never joins.
  ~Workers();

  /// Installs the blocking, pinning scheduler in a configuration.
  void install(caf::actor_system_config& config);

  [[nodiscard]] RunQueue& queue(std::size_t worker) const noexcept { return *queues_[worker]; }
  [[nodiscard]] RunQueue& control() const noexcept { return *queues_.back(); }
  /// The home of an actor that is not ours.
  [[nodiscard]] RunQueue& default_queue(caf::actor_id actor) const noexcept {
    return queue(actor % default_pool_size_);
  }

  /// On the worker's own thread.
  void worker_started(std::size_t worker);
  void thread_leaving();

 private:
  std::vector<std::string> names_;
  std::size_t default_pool_size_ = 1;
  std::vector<std::unique_ptr<RunQueue>> queues_;
  std::mutex mutex_;
  std::vector<std::function<void()>> leaving_;  // each waits for a thread that is on its way out
};

}  // namespace tickferry::detail
