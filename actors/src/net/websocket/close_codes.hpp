#pragma once
// Between a connection's close reason and what a close frame can carry (RFC 6455, section 7.4).
#include <cstdint>
#include <string>

#include "tickferry/fault.hpp"

namespace tickferry::detail::websocket {

struct CloseFrame {
  std::uint16_t code = 0;  // 0 if the peer gave none
  std::string text{};
};

/// The game's own code and text where they fit. A fault shows only its cause, since its detail is the host's.
/// The refusal of a token also shows why.
CloseFrame close_frame_for(const CloseReason& reason);
CloseReason reason_in(const CloseFrame& frame);
/// As reason_in(), but it knows the refusal of a token, which only a server can give.
CloseReason reason_from_server(const CloseFrame& frame);

}  // namespace tickferry::detail::websocket
