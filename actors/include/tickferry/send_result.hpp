#pragma once
/// @file
/// What became of a send.
#include <cstdint>
#include <string_view>

namespace tickferry {

/// What became of a send. Values may be added, so give a switch a default.
enum class SendResult : std::uint8_t {
  queued,
  congested,  ///< Queued, above its channel's high watermark. Send less there until Endpoint::on_writable.
  cancelled,  ///< By a hook.
  full,       ///< Not queued: at a limit, with `on_send_overflow = "refuse"`.
  too_large,  ///< Not queued: it would exceed `max_batch` on its own.
  closed,     ///< Not queued: the connection is closing or closed, perhaps by this very send.
};

/// Whether the packet will be sent.
constexpr bool is_queued(SendResult result) noexcept {
  return result == SendResult::queued || result == SendResult::congested;
}
/// The enumerator's name.
std::string_view to_string(SendResult result) noexcept;

}  // namespace tickferry
