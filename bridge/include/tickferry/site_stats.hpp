#pragma once
/// @file
/// A drain site's counters.
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tickferry/clock.hpp"
#include "tickferry/reply.hpp"

namespace tickferry {

/// A distribution since the site was made. Percentiles are rounded up, by at most a quarter.
struct Timing {
  Duration p50{};
  Duration p99{};
  Duration max{};
  Duration total{};
};

/// One handler's runs, and how long they waited and took.
struct HandlerStats {
  std::string name{};  ///< Posts with no name, and game-thread continuations, share "post".
  std::uint64_t runs = 0;
  Timing wait{};  ///< From submission to start.
  Timing run{};
};

/// A site's counters. A plain value. While the site is busy they are not all from one instant.
struct SiteStats {
  std::uint64_t drain_calls = 0;  ///< Empty ones too.
  std::uint64_t wrong_thread_drains = 0;
  std::uint64_t drained = 0;  ///< Jobs, packets and events.
  Duration drain_time{};      ///< In drains that did something.
  std::uint64_t submitted = 0;
  std::map<Outcome, std::uint64_t> outcomes{};  ///< Each submission counts once, under its first outcome.
  std::uint64_t replayed = 0;                   ///< Retries answered from a key; they are not submissions.
  std::size_t keys = 0;
  std::size_t depth = 0;
  std::size_t depth_bytes = 0;
  std::size_t peak_depth = 0;
  Duration oldest_wait{};
  std::string running{};  ///< The handler on the game thread now, or empty.
  Duration running_for{};
  std::vector<HandlerStats> handlers{};
  std::size_t key_bytes = 0;       ///< What counts against SiteOptions::max_key_bytes.
  std::size_t deferred = 0;        ///< Promises that handlers have kept and not answered.
  std::size_t tasks = 0;           ///< Spawned, and not yet ended.
  std::uint64_t tasks_failed = 0;  ///< Those that ended with an exception.
};

}  // namespace tickferry
