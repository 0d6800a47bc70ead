#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "game/registry.hpp"
#include "support/counters.hpp"
#include "support/versioned.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// Makes room at a `total_send_*` or `total_receive_*` limit by closing the connections that hold the most,
/// which may have long stopped adding to it. Any thread, under no lock; it may outlive its runtime.
class Evictor {
 public:
  Evictor(const Limits& first, std::shared_ptr<Registry> registry)
      : limits{first}, registry_{std::move(registry)} {}

  /// `excess` was let in beyond the limit.
  void note_excess_output(QueueDepth excess);
  void note_excess_input(QueueDepth excess);

  Versioned<Limits> limits;  // its own, since the runtime's may be gone

 private:
  struct Total;
  /// What may be let in before the connections are searched again, which is what the last search freed.
  struct Credit {
    std::atomic<std::int64_t> items{0};
    std::atomic<std::int64_t> bytes{0};
  };

  void note_excess(const Total& total, Credit& credit, QueueDepth excess);

  const std::shared_ptr<Registry> registry_;
  Credit send_credit_;
  Credit receive_credit_;
};

}  // namespace tickferry::detail
