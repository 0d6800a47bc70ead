#pragma once
/// @file
/// The header of a Minecraft Bedrock packet. Plain functions, for any thread.
#include <cstdint>
#include <optional>

#include "tickferry/bytes.hpp"

namespace tickferry::bedrock {

/// The varint that starts every Bedrock packet.
struct PacketHeader {
  std::uint16_t id = 0;     ///< 0 to 1023.
  std::uint8_t sender = 0;  ///< Sub-client, 0 to 3.
  std::uint8_t target = 0;  ///< Sub-client, 0 to 3.

  bool operator==(const PacketHeader&) const = default;
};

/// What split_packet() gives.
struct PacketParts {
  PacketHeader header{};
  ByteView body{};  ///< A view into the packet.
};

/// Reads a packet's header. Nothing if the header is cut off, or has bits that no field owns.
std::optional<PacketParts> split_packet(ByteView packet) noexcept;

/// Puts a header before a body. Throws std::invalid_argument for a field that is out of range.
Bytes make_packet(const PacketHeader& header, ByteView body);

}  // namespace tickferry::bedrock
