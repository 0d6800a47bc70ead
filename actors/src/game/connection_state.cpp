#include "game/connection_state.hpp"

#include <utility>

#include "game/endpoint_state.hpp"

namespace tickferry::detail {

ConnectionState::ConnectionState(EndpointState& home, ConnectionId number,
                                 std::unique_ptr<Transport> transport, ConnectionOptions options)
    : endpoint{home},
      gate{home.gate},
      evictor{home.runtime.evictor},
      report_queue{home.report_queue},
      id{number},
      traits{transport->traits()},
      opened{home.shared.now()},
      name{printable(options.name, 64)},
      owned_session{home.session_pool->make(*this, home, *options.codec, options.pool)},
      pipeline{context(),
               {.format = options.codec->format,
                .side = options.side,
                .peers = std::move(options.peers),
                .piece_size = options.codec->piece_size},
               intake,
               outlet,
               home.codec_thread,
               home},
      outlet{context(), std::move(transport), home, *this},
      intake{context(), *this} {}

std::shared_ptr<Inlet> ConnectionState::make_inlet() {
  return {&intake, [owner = shared_from_this()](Intake* released) mutable {
            released->abandon();
            owner.reset();
          }};
}

void ConnectionState::on_excess_input(QueueDepth frame) {
  if (const auto alive = evictor.lock()) alive->note_excess_input(frame);
}

void ConnectionState::on_send_progress() {
  if (outlet.watched.load() && !outbound().exceeds(writable_depth(endpoint.shared.limits)) &&
      outlet.watched.exchange(false)) {
    report_queue->push_ready_quietly(shared_from_this());
  }
}

CodecContext ConnectionState::context() const noexcept {
  return {endpoint.shared, session.receiver(), id, traits};
}

}  // namespace tickferry::detail
