#pragma once
#include "loop/report.hpp"
#include "loop/shared_state.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/format.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// All that the parts of a codec know of their connection and their runtime. Each has its own copy.
struct CodecContext {
  SharedState& shared;
  Recipient& recipient;
  ConnectionId id;
  TransportTraits traits;
  Side side = Side::server;
  Typing typing = Typing::first_byte;
  bool proven = false;  // the peer has shown a token, and so is no stranger
  bool (*may_be_lost)(ByteView frame) noexcept = nullptr;  // its format's, unless a host's peer hides that
};

/// What the loop's side of a connection tells and asks the game thread's. Any thread.
class CodecListener {
 public:
  virtual ~CodecListener() = default;

  // These may wake the host, so no lock is held.
  /// Frames or transport events wait, and there is no actor to take them.
  virtual void on_input() = 0;
  /// A frame was taken in beyond a `total_receive_*` limit.
  virtual void on_excess_input(QueueDepth frame) = 0;

  // These may be called under a lock.
  /// What the transport still holds has crossed the low watermark.
  virtual void on_large_backlog(bool large) = 0;
  /// Less waits to be sent than before.
  virtual void on_send_progress() = 0;
  /// The transport has said that the peer is gone.
  virtual void on_peer_gone() = 0;
  /// Whether its game thread has begun the shutdown, and so closes it itself.
  [[nodiscard]] virtual bool leads_shutdown() const = 0;
};

inline NamedLimit max_batch_of(const Limits& limits, bool trusted) noexcept {
  if (trusted || limits.max_batch <= limits.handshake_max_batch)
    return {limits.max_batch, "limits.max_batch"};
  return {limits.handshake_max_batch, "limits.handshake_max_batch"};
}

}  // namespace tickferry::detail
