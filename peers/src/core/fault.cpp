#include "tickferry/fault.hpp"

#include "tickferry/detail/codec.hpp"

namespace tickferry {

std::string_view to_string(Cause cause) noexcept {
  switch (cause) {
    case Cause::local_close: return "local_close";
    case Cause::remote_close: return "remote_close";
    case Cause::shutdown: return "shutdown";
    case Cause::bad_header: return "bad_header";
    case Cause::bad_checksum: return "bad_checksum";
    case Cause::unknown_compression: return "unknown_compression";
    case Cause::bad_compressed_data: return "bad_compressed_data";
    case Cause::too_large: return "too_large";
    case Cause::truncated_batch: return "truncated_batch";
    case Cause::too_many_packets: return "too_many_packets";
    case Cause::empty_packet: return "empty_packet";
    case Cause::rate_limited: return "rate_limited";
    case Cause::receive_overflow: return "receive_overflow";
    case Cause::send_overflow: return "send_overflow";
    case Cause::handshake_timeout: return "handshake_timeout";
    case Cause::close_timeout: return "close_timeout";
    case Cause::too_many_connections: return "too_many_connections";
    case Cause::transport_error: return "transport_error";
    case Cause::peer_error: return "peer_error";
    case Cause::handler_error: return "handler_error";
    case Cause::bad_counter: return "bad_counter";
    case Cause::empty_piece: return "empty_piece";
    case Cause::too_many_pieces: return "too_many_pieces";
    case Cause::bad_handshake: return "bad_handshake";
    case Cause::wrong_server_key: return "wrong_server_key";
    case Cause::replayed_handshake: return "replayed_handshake";
    case Cause::bad_token: return "bad_token";
  }
  return "unknown";
}

std::string detail::hex_of(std::uint8_t byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  return {digits[byte / 16U], digits[byte % 16U]};
}

}  // namespace tickferry
