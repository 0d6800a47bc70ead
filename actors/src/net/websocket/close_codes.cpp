#include "net/websocket/close_codes.hpp"

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::websocket {
namespace {

constexpr std::uint16_t normal_closure = 1000;
constexpr std::size_t max_close_text = 123;
constexpr std::string_view token_refused = "bad_token: ";

bool may_be_sent(std::uint32_t code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1013) || (code >= 3000 && code <= 4999);
}

std::uint16_t code_for(Cause cause) {
  switch (cause) {
    case Cause::shutdown: return 1001;  // going away
    case Cause::too_large: return 1009;
    case Cause::handler_error:
    case Cause::peer_error:
    case Cause::transport_error: return 1011;       // internal error
    case Cause::too_many_connections: return 1013;  // try again later
    default: return 1008;                           // policy violation
  }
}

}  // namespace

CloseFrame close_frame_for(const CloseReason& reason) {
  if (reason.cause == Cause::remote_close) return {normal_closure};
  if (reason.cause == Cause::bad_token)
    return {code_for(reason.cause), printable(std::string{token_refused} + reason.detail, max_close_text)};
  if (reason.cause != Cause::local_close)
    return {code_for(reason.cause), std::string{to_string(reason.cause)}};
  return {may_be_sent(reason.code) ? static_cast<std::uint16_t>(reason.code) : normal_closure,
          printable(reason.detail, max_close_text)};
}

CloseReason reason_in(const CloseFrame& frame) {
  return {Cause::remote_close, printable(frame.text), frame.code == normal_closure ? 0U : frame.code};
}

CloseReason reason_from_server(const CloseFrame& frame) {
  if (frame.code != code_for(Cause::bad_token) || !frame.text.starts_with(token_refused))
    return reason_in(frame);
  return {Cause::bad_token, printable(frame.text.substr(token_refused.size()))};
}

}  // namespace tickferry::detail::websocket
