#pragma once
#include <optional>
#include <string>
#include <vector>

#include "game/endpoint_state.hpp"

namespace tickferry::detail {

/// Where a game thread is now, as it has published that. A plain value.
struct Whereabouts {
  Whereabouts(const EndpointState& endpoint, const SiteStats& stats);

  /// The open spans, as in "world > physics".
  [[nodiscard]] std::string span_path() const;
  /// Empty if none is open.
  [[nodiscard]] std::string innermost_span() const;
  [[nodiscard]] std::optional<TickMeter::Open> tick() const;

  /// A request handler's name or a callback's, such as "on_close". Empty between a drain's handlers.
  std::string handler;
  Duration handler_age{};
  Activity::Call call;  // it may be a receive hook inside a job, or outside of any
  Activity::Call send_hook;
  std::vector<TickMeter::Open> marks;
};

const char* name_of(Callback callback) noexcept;
/// From `[packet_types]`, or else the number.
std::string packet_type_name(const Config& config, std::uint64_t type);

}  // namespace tickferry::detail
