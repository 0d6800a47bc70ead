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
/// Follows the frames of one command, whose batch had `bytes`.
struct FinishCommand {
  std::uint32_t bytes;
};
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
using OutletCall = std::variant<WriteFrame, FinishCommand, FlushFrames, ConfirmFlush, BeginLinger, Barrier,
                                CloseTransport, Abandon, RetryWrites, ResumeReads, SetReason>;

}  // namespace tickferry::detail
