#include "demo/type_names.hpp"

#include <algorithm>
#include <bitset>

#include "demo/protocol.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::cli {

void name_packet_types(Config& config, const Script* replayed) {
  const Format format = config.codec.format;
  std::bitset<detail::packet_type_count> foreign;
  if (replayed != nullptr) {
    for (const ByteView packet : replayed->packets())
      foreign.set(detail::type_of(detail::wire_format(format).typing, packet));
  }
  // Each first byte is below 128, so every format reads it as the whole type.
  const auto add = [&](auto first_byte, const char* name) {
    const auto type = static_cast<std::uint16_t>(first_byte);
    auto& names = config.packet_types;
    const auto has_name = [&](const auto& entry) { return entry.second == name; };
    if (!foreign[type] && std::none_of(names.begin(), names.end(), has_name)) names.try_emplace(type, name);
  };
  add(Step::hello, "login_hello");
  add(Step::settings, "login_settings");
  add(Step::login, "login_key");
  add(Step::welcome, "login_welcome");
  add(Step::ready, "login_ready");
  add(Step::start, "login_start");
  add(Kind::move, "move_entity");
  add(Kind::chat, "chat");
  add(Kind::terrain, "terrain");
  add(Kind::input, "player_input");
  add(Kind::action, "player_action");
}

}  // namespace tickferry::cli
