#pragma once
#include <algorithm>
#include <cstddef>

#include "tickferry/clock.hpp"

namespace tickferry::detail::websocket {

/// Tells a download that gets on from writes to a peer that has gone. A ping waits behind a download, so such
/// progress has to count as a sign of life. One thread.
class Progress {
 public:
  /// For each write that has completed, `waited` after it began: how long the peer may now stay silent, or
  /// zero if this shows nothing.
  Duration note_write(std::size_t bytes, Duration waited, Duration timeout) noexcept {
    bytes_ += bytes;
    // Only the peer can make room in a full socket. For one that has gone, the system takes little.
    if (waited < timeout / 10 && bytes_ < system_bytes) return Duration::zero();
    bytes_ = 0;
    // The system asks for more when half of what it holds is left, so a ping is now two such waits away.
    return timeout + (2 * std::min(waited, timeout));
  }

 private:
  static constexpr std::size_t system_bytes = 64 << 10;  // as platform::send_promptly() sets

  std::size_t bytes_ = 0;  // since they last counted
};

}  // namespace tickferry::detail::websocket
