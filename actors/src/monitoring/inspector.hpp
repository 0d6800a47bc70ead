#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "game/endpoint_state.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

struct Stall {
  StallSnapshot description;
  /// With its kind and place, tells this stall from a later one.
  std::uint64_t episode = 0;
};

/// Reads what the game threads and the loops publish, and never asks or waits for them. Any thread.
class Inspector {
 public:
  Inspector(RuntimeContext& runtime, const Endpoints& endpoints);
  ~Inspector();

  [[nodiscard]] Snapshot snapshot();
  /// For metrics: with no slow drains, recordings or connections. It visits the connections only while some
  /// of them have something queued.
  [[nodiscard]] Snapshot summary();
  /// Visits no connection.
  [[nodiscard]] std::vector<Stall> stalls();

 private:
  class Samples;

  RuntimeContext& runtime_;
  const Endpoints& endpoints_;
  std::unique_ptr<Samples> samples_;
};

}  // namespace tickferry::detail
