#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

namespace tickferry::test {

/// One record of a trace file.
inline std::string record(std::uint32_t tick, const std::string& packet) {
  std::string bytes;
  for (const std::size_t field : {std::size_t{tick}, packet.size()}) {
    for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(field >> shift);
  }
  return bytes + packet;
}

}  // namespace tickferry::test
