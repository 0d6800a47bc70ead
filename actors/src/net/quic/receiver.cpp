#include "net/quic/receiver.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail::quic {
namespace {

constexpr std::uint8_t channel_bits = max_channels - 1;

/// Moves bytes to `part` until that has `size`. True if it then has.
bool fill_up(Buffer& part, std::size_t size, ByteView& bytes) {
  const std::size_t count = std::min(size - part.size(), bytes.size());
  part.append(bytes.first(count));
  bytes = bytes.subspan(count);
  return part.size() == size;
}

}  // namespace

void Receiver::take_stream(std::size_t number, ByteView bytes) {
  if (number > control_lane)
    throw Fault{Cause::bad_header, "the peer has more streams than there are channels"};
  if (number >= streams_.size()) streams_.resize(number + 1);
  Stream& stream = streams_[number];
  if (!stream.lane && !bytes.empty()) {
    name_lane(stream, bytes[0]);
    bytes = bytes.subspan(1);
  }
  while (!bytes.empty() && stream.lane) {
    if (!stream.length) take_length(stream, bytes);
    if (!stream.length) return;
    const std::size_t length = *stream.length;
    if (stream.part.empty() && bytes.size() >= length) {
      take_whole(*stream.lane, bytes.first(length));
      bytes = bytes.subspan(length);
    } else if (fill_up(stream.part, length, bytes)) {
      take_whole(*stream.lane, stream.part.view());
      stream.part.clear_and_trim(8);
    } else {
      return;
    }
    stream.length.reset();
  }
}

void Receiver::end_stream(std::size_t number) const {
  if (number < streams_.size() && (streams_[number].length || !streams_[number].part.empty()))
    throw Fault{Cause::truncated_batch, "a stream ends inside a frame"};
}

void Receiver::name_lane(Stream& stream, std::uint8_t lane) {
  if (lane > control_lane)
    throw Fault{Cause::bad_header, "a stream starts with " + std::to_string(lane) + ", which is no channel"};
  if (((lanes_seen_ >> lane) & 1U) != 0)
    throw Fault{Cause::bad_header, "a second stream starts with " + std::to_string(lane)};
  lanes_seen_ |= std::uint64_t{1} << lane;
  stream.lane = lane;
}

void Receiver::take_length(Stream& stream, ByteView& bytes) const {
  if (!fill_up(stream.part, number_size((stream.part.empty() ? bytes : stream.part.view())[0]), bytes))
    return;
  ByteView written = stream.part.view();
  const std::uint64_t length = take_number(written);
  stream.part.clear();
  const NamedLimit most =
      stream.lane == control_lane ? NamedLimit{largest_message, "the size of a control message"} : max_frame;
  if (length > most.value)
    throw Fault{Cause::too_large, "a frame of " + std::to_string(length) + " bytes exceeds " + most.text()};
  if (length == 0) throw Fault{Cause::empty_packet, "a frame has no bytes"};
  stream.length = length;
}

void Receiver::take_whole(std::uint8_t lane, ByteView frame) {
  if (lane == control_lane) return take_message(frame);
  inbound.bytes.append(frame);
  inbound.frames.push_back({inbound.bytes.size(), lane, true});
}

// One of a kind that is not known is passed over, so that kinds can be added.
void Receiver::take_message(ByteView message) {
  const Message kind{message[0]};
  ByteView body = message.subspan(1);
  if (kind == Message::receipts) {
    while (!body.empty()) receipts.push_back(take_number(body));
  } else if (kind == Message::patience) {
    patience = std::chrono::milliseconds{std::min<std::uint64_t>(take_number(body), 1000)};
  } else if (kind == Message::token && side_ == Side::server) {
    if (std::exchange(has_token_, true)) throw Fault{Cause::bad_header, "the client has sent a second token"};
    token = text_of(body);
  } else if (kind == Message::redirect && side_ == Side::client) {
    if (std::exchange(has_redirect_, true))
      throw Fault{Cause::bad_header, "the server has sent a second redirect"};
    const std::uint64_t length = take_number(body);
    if (length > body.size()) throw Fault{Cause::bad_header, "a redirect ends inside its URL"};
    redirect = {std::string{text_of(body.first(length))}, std::string{text_of(body.subspan(length))}};
  }
}

void Receiver::take_datagram(ByteView datagram) {
  if (datagram.empty()) throw Fault{Cause::bad_header, "a datagram has no bytes"};
  ByteView rest = datagram.subspan(1);
  const Header header{datagram[0], datagram[0] > channel_bits ? take_number(rest) : 0};
  (header.first & piece_bit) != 0 ? take_piece(header, rest) : take_unreliable(header, rest);
}

void Receiver::take_piece(Header header, ByteView rest) {
  constexpr std::size_t most_unfinished = 8;
  constexpr std::size_t least_piece = 64;  // which bounds the books that a frame can need
  const std::uint64_t index = take_number(rest);
  const std::uint64_t count = take_number(rest);
  Pieces& pieces = unfinished_.try_emplace(header.number, Pieces{header.first, count, 0, {}}).first->second;
  if (index >= count || count != pieces.count || header.first != pieces.first)
    throw Fault{Cause::bad_counter, "the pieces of an unreliable frame do not belong together"};
  if (rest.size() < (index + 1 == count ? 1 : least_piece))
    throw Fault{Cause::empty_piece, "a piece of an unreliable frame is too short"};
  if (pieces.by_index.try_emplace(index, rest).second) pieces.size += rest.size();
  if (pieces.size > max_frame.value)
    throw Fault{Cause::too_large, "an unreliable frame exceeds " + max_frame.text()};

  if (pieces.by_index.size() == count) {
    Buffer whole;
    whole.reserve(pieces.size);
    for (const auto& [place, piece] : pieces.by_index) whole.append(piece.view());
    unfinished_.erase(header.number);
    return take_unreliable(header, whole.view());
  }
  while (unfinished_.size() > most_unfinished) unfinished_.erase(unfinished_.begin());
}

void Receiver::take_unreliable(Header header, ByteView frame) {
  // Flow control does not hold datagrams back, while nobody takes the frames.
  constexpr std::size_t most_waiting = std::size_t{1} << 20U;
  if (frame.empty()) throw Fault{Cause::empty_packet, "a frame has no bytes"};
  if (inbound.size() > most_waiting) return;
  const std::uint8_t channel = header.first & channel_bits;
  if ((header.first & sequenced_bit) != 0) {
    if (channel >= next_in_sequence_.size()) next_in_sequence_.resize(channel + 1U);
    if (header.number < next_in_sequence_[channel]) return;
    next_in_sequence_[channel] = header.number + 1;
  }
  inbound.bytes.append(frame);
  inbound.frames.push_back({inbound.bytes.size(), channel, false,
                            (header.first & tracked_bit) != 0 ? std::optional{header.number} : std::nullopt});
}

void Receiver::drop_unfinished() noexcept {
  streams_.clear();
  unfinished_.clear();
}

std::size_t Receiver::unfinished() const noexcept {
  std::size_t held = 0;
  for (const Stream& stream : streams_) held += stream.part.size();
  for (const auto& [number, pieces] : unfinished_) held += pieces.size;
  return held;
}

}  // namespace tickferry::detail::quic
