#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "tickferry/detail/splice_link.hpp"

namespace tickferry::detail {

bool SendHookRunner::run(PacketEvent& event) {
  constexpr std::uint8_t max_depth = 8;
  Session* session = broken_ ? nullptr : Session::of(connection_, "a spliced peer's call");
  broken_ = session == nullptr || session->reached(Phase::close_requested);
  if (broken_) return false;
  if (depth_ == max_depth) throw std::logic_error{"a send hook keeps sending in answer to its own packets"};
  const Sequencer::Turn turn{session->endpoint().sequencer};
  ++depth_;
  broken_ = !session->send_queue.run_hooks(event) || broken_;
  --depth_;
  return !broken_ && !event.cancelled();
}

}  // namespace tickferry::detail
