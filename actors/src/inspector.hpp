#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

struct RuntimeState;

struct Stall {
  StallSnapshot description;
  /// With its kind and place, tells this stall from a later one.
  std::uint64_t episode = 0;
};

/// Reads what the game threads and the loops publish, and never asks or waits for them. Any thread.
class Inspector {
 public:
  explicit Inspector(RuntimeState& runtime);
  ~Inspector();

  [[nodiscard]] Snapshot snapshot();
  /// All but the connections, which it visits only while some of them have something queued.
  [[nodiscard]] Snapshot summary();
  /// Visits no connection.
  [[nodiscard]] std::vector<Stall> stalls();

 private:
  class Samples;

  RuntimeState& runtime_;
  std::unique_ptr<Samples> samples_;
};

}  // namespace tickferry::detail
