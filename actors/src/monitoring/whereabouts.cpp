#include "monitoring/whereabouts.hpp"

#include <array>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {
namespace {

// A handler's name says already that it is in a drain.
bool is_shown(const TickMeter::Open& mark) noexcept {
  return mark.role == TickMeter::Role::span || mark.role == TickMeter::Role::flush;
}

}  // namespace

const char* name_of(Callback callback) noexcept {
  constexpr std::array names{"",         "packets",     "receive_hooks", "send_hooks",     "on_open",
                             "on_close", "on_writable", "on_receipt",    "flush_callback", "move_callback",
                             "login"};
  static_assert(names.size() == static_cast<std::size_t>(Callback::login) + 1);
  return names[static_cast<std::size_t>(callback)];
}

std::string packet_type_name(const Config& config, std::uint64_t type) {
  const auto named = config.packet_types.find(static_cast<std::uint16_t>(type));
  return named != config.packet_types.end() ? printable(named->second) : std::to_string(type);
}

Whereabouts::Whereabouts(const EndpointState& endpoint, const SiteStats& stats)
    : handler{printable(stats.running, 128)},
      handler_age{stats.running_for},
      call{endpoint.meter.activity.get()},
      send_hook{endpoint.meter.send_hook.get()} {
  // The site knows all that it delivers for connections by this one name.
  if (handler == name_of(Callback::packets) && call.callback != Callback::none)
    handler = name_of(call.callback);
  if (const TickMeter* const ticks = endpoint.meter.ticks()) marks = ticks->open();
}

std::string Whereabouts::span_path() const {
  std::string path;
  for (const TickMeter::Open& mark : marks) {
    if (is_shown(mark)) path.append(path.empty() ? "" : " > ").append(mark.name);
  }
  return path;
}

std::string Whereabouts::innermost_span() const {
  const char* name = "";
  for (const TickMeter::Open& mark : marks) {
    if (is_shown(mark)) name = mark.name;
  }
  return name;
}

std::optional<TickMeter::Open> Whereabouts::tick() const {
  for (const TickMeter::Open& mark : marks) {
    if (mark.role == TickMeter::Role::tick) return mark;
  }
  return std::nullopt;
}

}  // namespace tickferry::detail
