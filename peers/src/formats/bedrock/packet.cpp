#include "tickferry/bedrock.hpp"

#include <algorithm>
#include <stdexcept>

#include "tickferry/detail/batch.hpp"

namespace tickferry::bedrock {
namespace {

constexpr unsigned max_id = 0x3ff;
constexpr unsigned max_sub_client = 3;
constexpr unsigned sender_shift = 10;
constexpr unsigned target_shift = 12;

}  // namespace

std::optional<PacketParts> split_packet(ByteView packet) noexcept {
  const auto bits = detail::read_varint(packet);
  if (!bits || (*bits >> target_shift) > max_sub_client) return std::nullopt;
  return PacketParts{{.id = static_cast<std::uint16_t>(*bits & max_id),
                      .sender = static_cast<std::uint8_t>((*bits >> sender_shift) & max_sub_client),
                      .target = static_cast<std::uint8_t>(*bits >> target_shift)},
                     packet};
}

Bytes make_packet(const PacketHeader& header, ByteView body) {
  if (header.id > max_id || header.sender > max_sub_client || header.target > max_sub_client) {
    throw std::invalid_argument{"a Bedrock packet id is at most 1023, and a sub-client at most 3"};
  }
  const unsigned bits =
      header.id | unsigned{header.sender} << sender_shift | unsigned{header.target} << target_shift;
  Bytes packet(detail::varint_size(bits) + body.size());
  std::copy(body.begin(), body.end(), detail::write_varint(packet.data(), bits));
  return packet;
}

}  // namespace tickferry::bedrock
