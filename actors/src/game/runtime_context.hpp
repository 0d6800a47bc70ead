#pragma once
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "game/evictor.hpp"
#include "game/registry.hpp"
#include "game/strangers.hpp"
#include "loop/codec_thread.hpp"
#include "loop/guest_codecs.hpp"
#include "loop/shared_state.hpp"
#include "support/log.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::detail {

/// What a handle or an inlet may still touch after its runtime.
struct LastingParts {
  std::weak_ptr<Evictor> evictor;
  std::vector<std::shared_ptr<const void>> of_endpoints{};  // each one's gate and report queue
  mutable std::mutex names_mutex{};  // for every connection's name, so that none needs room for a lock
};

/// What an endpoint is given by its runtime. Any thread; the loops are fixed before the first endpoint is
/// made.
struct RuntimeContext {
  // Not an aggregate: with MinGW's GCC 12, a throw among the initializers of such a base corrupts the heap.
  RuntimeContext(const Config& effective, const Clock* clock, std::shared_ptr<Log> own_log,
                 std::vector<std::unique_ptr<Loop>> own_loops, std::optional<Identity> own_identity,
                 const std::optional<PublicKey>& known_server)
      : config{effective},
        shared{effective.limits, clock},
        log{std::move(own_log)},
        loops{std::move(own_loops)},
        identity{std::move(own_identity)},
        server_key{known_server} {}

  Versioned<Config> config;
  SharedState shared;
  const std::shared_ptr<Log> log;
  const std::vector<std::unique_ptr<Loop>> loops;  // none when `async` is false
  const std::optional<Identity> identity;          // this and the next are those of `[handshake]`
  const std::optional<PublicKey> server_key;
  SeenHellos seen_hellos{};
  SeenHellos seen_salts{};  // apart, since anyone can send a hello
  Strangers strangers{};
  const std::shared_ptr<GuestCodecs> guest_codecs{std::make_shared<GuestCodecs>()};
  const std::shared_ptr<Registry> registry{std::make_shared<Registry>()};
  const std::shared_ptr<Evictor> evictor{std::make_shared<Evictor>(config->limits, registry)};
  const std::shared_ptr<LastingParts> lasting{new LastingParts{evictor}};
};

}  // namespace tickferry::detail
