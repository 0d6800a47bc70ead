#include "game/connection_state.hpp"

#include <utility>

#include "game/endpoint_state.hpp"

namespace tickferry::detail {

ConnectionState::ConnectionState(EndpointState& home, ConnectionId number,
                                 std::unique_ptr<Transport> transport, ConnectionOptions options)
    : endpoint{home},
      report_queue{home.report_queue},
      id{number},
      traits{transport->traits()},
      opened{home.shared.now()},
      name{printable(options.name, 64)},
      owned_session{home.session_pool->make(*this, home, *options.codec, std::move(options.pool))},
      pipeline{context(),
               {.format = options.codec->format, .side = options.side, .peers = std::move(options.peers)},
               intake,
               outlet,
               home.codec_thread,
               home},
      outlet{context(), std::move(transport), home},
      intake{context(), *this} {}

CodecContext ConnectionState::context() const noexcept {
  return {endpoint.shared, session.receiver(), id, traits};
}

}  // namespace tickferry::detail
