#pragma once
// The number in a disconnect or a refusal. Other programs give 0, or numbers of their own.
#include <cstdint>
#include <string>

#include "tickferry/fault.hpp"

namespace tickferry::detail::enet {

inline constexpr std::uint32_t parting_left = 1;
inline constexpr std::uint32_t parting_refused = 2;
inline constexpr std::uint32_t parting_failed = 3;
inline constexpr std::uint32_t parting_not_accepting = 4;  // only in a refusal

/// These upper bytes, "tf", say that the third is a Cause.
inline constexpr std::uint32_t parting_mark = 0x7466;

constexpr std::uint32_t with_cause(std::uint32_t parting, Cause cause) noexcept {
  return parting_mark << 16U | static_cast<std::uint32_t>(cause) << 8U | parting;
}

inline constexpr std::uint32_t parting_full = with_cause(parting_refused, Cause::too_many_connections);

/// What `peer` did, as the failure to end with. Empty for an orderly end.
inline std::string failure_of(std::uint32_t parting, const std::string& peer, bool connected) {
  if (parting == parting_not_accepting && !connected)
    return peer + " refused the connection: it is not accepting any";
  std::string cause;
  if (parting >> 16U == parting_mark) {
    cause.append(": ").append(to_string(static_cast<Cause>(parting >> 8U & 0xFFU)));
    parting &= 0xFFU;
  }
  if (parting == parting_failed) return peer + " dropped the connection" + cause;
  if (parting == parting_refused || !connected) return peer + " refused the connection" + cause;
  return {};
}

}  // namespace tickferry::detail::enet
