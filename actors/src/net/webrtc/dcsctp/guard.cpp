#include "net/webrtc/dcsctp/guard.hpp"

#include "tickferry/fault.hpp"

namespace tickferry::detail::sctp {
namespace {

void check_stream(std::uint16_t stream) {
  if (stream >= stream_count) throw Fault{Cause::transport_error, "the peer uses an SCTP stream above 63"};
}

// dcSCTP would put off a reset that has passed its stream's data, and then never report it.
bool is_early_reset(ByteView parameters, std::uint32_t acknowledged) {
  constexpr std::uint16_t outgoing_reset = 13;
  while (const std::optional<Chunk> parameter = take_chunk(parameters)) {
    if (big_endian_at<std::uint16_t>(parameter->bytes, 0) == outgoing_reset &&
        parameter->value().size() >= 12 &&
        lead_of(big_endian_at<std::uint32_t>(parameter->value(), 8), acknowledged) > 0)
      return true;
  }
  return false;
}

}  // namespace

Bytes Guard::screen(ByteView packet, const std::optional<Progress>& progress) {
  if (packet.size() < header_size) return {};
  if (progress) stranded_ = std::min(stranded_, progress->held_bytes);
  fragments_ = 0;
  Bytes kept;
  kept.reserve(packet.size() + 3);
  kept.assign(packet.begin(), packet.begin() + header_size);
  ByteView rest = packet.subspan(header_size);
  while (const std::optional<Chunk> chunk = take_chunk(rest)) {
    if (!passes(*chunk, progress)) continue;
    kept.insert(kept.end(), chunk->bytes.begin(), chunk->bytes.end());
    kept.resize((kept.size() + 3) / 4 * 4);
  }
  if (kept.size() == header_size) kept.clear();
  return kept;
}

bool Guard::passes(const Chunk& chunk, const std::optional<Progress>& progress) {
  switch (chunk.type()) {
    case ChunkType::data: return passes_data(chunk, progress);
    case ChunkType::forward_tsn: return progress && passes_skip(chunk.value(), *progress);
    case ChunkType::reconfig: return progress && !is_early_reset(chunk.value(), progress->acknowledged);
    default: return chunk.type() <= ChunkType::cookie_ack || chunk.type() == ChunkType::shutdown_complete;
  }
}

bool Guard::passes_data(const Chunk& chunk, const std::optional<Progress>& progress) {
  constexpr std::uint8_t ends_message = 1;
  const ByteView value = chunk.value();
  if (value.size() < 12 || !takes_data) return false;
  check_stream(big_endian_at<std::uint16_t>(value, 4));
  const auto tsn = big_endian_at<std::uint32_t>(value, 0);
  if (progress && lead_of(tsn, progress->assembled) > window) {
    if (tsn != progress->acknowledged + 1) return false;
    throw Fault{Cause::receive_overflow,
                "the peer has sent 4,096 SCTP chunks since one that is of no whole message"};
  }
  if ((chunk.bytes[1] & ends_message) == 0 && ++fragments_ > most_fragments_in_packet) return false;
  if (progress && (!highest_ || lead_of(*highest_, progress->assembled) < lead_of(tsn, progress->assembled)))
    highest_ = tsn;
  return true;
}

// Ordered chunks outlast a skip that does not name their stream.
bool Guard::passes_skip(ByteView value, const Progress& progress) {
  if (value.size() < 4) return false;
  for (std::size_t at = 4; at + 4 <= value.size(); at += 4)
    check_stream(big_endian_at<std::uint16_t>(value, at));
  const std::int32_t skipped = lead_of(big_endian_at<std::uint32_t>(value, 0), progress.assembled);
  stranded_ += static_cast<std::size_t>(std::clamp(skipped, 0, window));
  if (std::min(stranded_, progress.held_bytes) > std::size_t{4} * window)
    throw Fault{Cause::receive_overflow, "the peer has left too many SCTP messages unfinished"};
  return true;
}

std::size_t Guard::memory(const Progress& progress) const noexcept {
  constexpr std::size_t for_each_chunk = 256;
  const std::int32_t span =
      std::clamp(lead_of(highest_.value_or(progress.assembled), progress.assembled), 0, window);
  return progress.held_bytes +
         (for_each_chunk * (static_cast<std::size_t>(span) + std::min(stranded_, progress.held_bytes)));
}

}  // namespace tickferry::detail::sctp
