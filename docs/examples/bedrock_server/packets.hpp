#pragma once
// The few packets that this game reads and writes.
#include <cstdint>
#include <optional>
#include <string_view>

#include "tickferry/bytes.hpp"

namespace bedrock_server {

inline constexpr std::int32_t protocol = 2169;
inline constexpr const char* version = "1.26.45";

tickferry::Bytes make_spawn();
tickferry::Bytes make_chat(std::string_view speaker, std::string_view xuid, std::string_view message);
/// The message, if the packet is a line of chat. Throws if it is cut off.
std::optional<std::string_view> read_chat(tickferry::ByteView packet);

}  // namespace bedrock_server
