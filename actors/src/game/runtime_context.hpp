#pragma once
#include <memory>
#include <vector>

#include "codec/codec_thread.hpp"
#include "game/evictor.hpp"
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
  const std::shared_ptr<Registry> registry{std::make_shared<Registry>()};
  const std::shared_ptr<Evictor> evictor{std::make_shared<Evictor>(config.limits, registry)};
};

}  // namespace tickferry::detail
