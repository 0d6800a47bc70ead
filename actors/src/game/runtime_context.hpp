#pragma once
#include <memory>
#include <vector>

#include "codec/codec_thread.hpp"
#include "handoff/registry.hpp"
#include "handoff/shared_state.hpp"
#include "support/log.hpp"
#include "tickferry/config.hpp"

namespace tickferry::detail {

/// What an endpoint is given by its runtime. Any thread; the loops are fixed before the first endpoint is
/// made.
struct RuntimeContext {
  const Config config;
  SharedState shared;
  const std::shared_ptr<Log> log;
  const std::vector<std::unique_ptr<Loop>> loops;  // none when `async` is false
  Registry registry{};
};

}  // namespace tickferry::detail
