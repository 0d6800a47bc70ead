#pragma once
/// @file
/// Why a connection ends.
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tickferry {

/// Why a connection ended. Values are stable and may be added to, so give a switch a default.
enum class Cause : std::uint8_t {
  local_close,
  remote_close,
  shutdown,
  bad_header,
  bad_checksum,
  unknown_compression,
  bad_compressed_data,
  too_large,
  truncated_batch,
  too_many_packets,
  empty_packet,
  rate_limited,
  receive_overflow,
  send_overflow,
  handshake_timeout,
  close_timeout,
  too_many_connections,
  transport_error,
  peer_error,          ///< One of the host's peers threw.
  handler_error,       ///< The open or packet handler, a hook or a connection's task threw.
  bad_counter,         ///< About NetherNet's pieces.
  empty_piece,         ///< About NetherNet's pieces.
  too_many_pieces,     ///< About NetherNet's pieces.
  bad_handshake,       ///< About the secure handshake.
  wrong_server_key,    ///< About the secure handshake.
  replayed_handshake,  ///< About the secure handshake.
  bad_token,           ///< The listener has refused this client's token, and the detail says why.
};

/// The enumerator's name.
std::string_view to_string(Cause cause) noexcept;

/// Why one connection ended. A plain value.
struct CloseReason {
  Cause cause = Cause::local_close;
  std::string detail{};    ///< Names the limit and its setting where there is one. Never a key or a payload.
  std::uint32_t code = 0;  ///< CloseOptions::code: this end's or, for `remote_close`, the peer's.

  /// False for an orderly end: local_close, remote_close or shutdown.
  [[nodiscard]] bool is_fault() const noexcept { return cause > Cause::shutdown; }
  bool operator==(const CloseReason&) const = default;
};

/// What a peer throws to end its connection with a cause of its choice. what() is the detail.
class Fault : public std::runtime_error {
 public:
  Fault(Cause cause, const std::string& detail) : std::runtime_error{detail}, cause_{cause} {}
  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

}  // namespace tickferry
