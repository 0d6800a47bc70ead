#include "net/webrtc/dcsctp/bundler.hpp"

#include <cryptopp/crc.h>
#include <cryptopp/misc.h>

#include <array>
#include <utility>

namespace tickferry::detail::sctp {

std::uint32_t checksum(const std::uint8_t* bytes, std::size_t size) {
  std::array<std::uint8_t, 4> digest{};
  CryptoPP::CRC32C{}.CalculateDigest(digest.data(), bytes, size);
  return CryptoPP::GetWord<std::uint32_t>(false, CryptoPP::LITTLE_ENDIAN_ORDER, digest.data());
}

void Bundler::add(ByteView packet) {
  bool only_data = true;
  bool usual = true;
  ByteView rest = packet.subspan(header_size);
  while (const std::optional<Chunk> chunk = take_chunk(rest)) {
    const bool is_data = chunk->type() == ChunkType::data;
    if (is_data) count(big_endian_at<std::uint32_t>(chunk->value(), 0));
    only_data = only_data && is_data;
    usual = usual && (is_data || chunk->type() == ChunkType::sack);
  }
  if (is_open_ && only_data && packets_.back().size() + packet.size() - header_size <= largest_packet) {
    packets_.back().insert(packets_.back().end(), packet.begin() + header_size, packet.end());
    has_grown_ = true;
    return;
  }
  seal();
  packets_.emplace_back(packet.begin(), packet.end());
  is_open_ = usual;
}

std::vector<Bytes> Bundler::take() {
  seal();
  return std::exchange(packets_, {});
}

void Bundler::seal() {
  constexpr std::size_t checksum_at = 8;
  is_open_ = false;
  if (!std::exchange(has_grown_, false)) return;
  Bytes& packet = packets_.back();
  std::fill_n(&packet[checksum_at], 4, 0);
  CryptoPP::PutWord(false, CryptoPP::LITTLE_ENDIAN_ORDER, &packet[checksum_at],
                    checksum(packet.data(), packet.size()));
}

void Bundler::count(std::uint32_t tsn) noexcept {
  constexpr double kept = 127.0 / 128;
  const bool again = highest_ && lead_of(tsn, *highest_) <= 0;
  if (!again) highest_ = tsn;
  sent_ = (sent_ * kept) + 1;
  resent_ = (resent_ * kept) + (again ? 1 : 0);
}

}  // namespace tickferry::detail::sctp
