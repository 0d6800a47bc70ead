#pragma once
#include <cstdint>
#include <variant>

#include "tickferry/fault.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

/// Its payload is the frame.
struct WriteFrame {
  Reliability reliability;
  std::uint8_t channel = 0;
  std::uint16_t packets = 0;  // only if it is unreliable
};
/// Follows the frames of one command, whose batch had `bytes`. It is packed so that a report stays small.
struct [[gnu::packed]] FinishCommand {
  std::uint32_t bytes;
  std::uint8_t channel = 0;
  bool goes_on = false;  // the command has more bytes, on another channel
};
struct [[gnu::packed]] SetPriority {
  std::int32_t priority;
  std::uint8_t channel;
};
/// Its payload is the URL, and then the token.
struct [[gnu::packed]] Redirect {
  std::uint32_t url_size;
};
struct TrackFrame {};    // the next frame of this command has the next receipt
struct FlushFrames {};   // follows frames that belong to no command
struct ConfirmFlush {};  // asks for Flushed
struct BeginLinger {};   // asks for Lingering
struct Barrier {};
/// Its payload is the reason's code, and then its detail.
struct SetReason {
  Cause cause;
};
struct CloseTransport {};
/// Ends the transport now, whatever it has refused.
struct Abandon {
  Cause cause;
};
struct RetryWrites {};
struct ResumeReads {};

/// What a connection wants done with its transport.
using OutletCall =
    std::variant<WriteFrame, FinishCommand, FlushFrames, ConfirmFlush, BeginLinger, Barrier, CloseTransport,
                 Abandon, RetryWrites, ResumeReads, SetReason, SetPriority, Redirect, TrackFrame>;

}  // namespace tickferry::detail
