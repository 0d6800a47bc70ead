#include <algorithm>
#include <string>
#include <utility>

#include "built_in_peers.hpp"
#include "diagnosis.hpp"

namespace tickferry::detail {

void PiecePeer::send(ByteView frame, SendOptions options) {
  const std::size_t piece_size = context_.piece_size;
  if (frame.empty()) throw Fault{Cause::empty_piece, "a peer sent a frame of no bytes"};
  std::size_t remaining = (frame.size() - 1) / piece_size;
  if (remaining >= max_pieces) {
    throw Fault{Cause::too_many_pieces, "a frame of " + std::to_string(frame.size()) +
                                            " bytes needs more than 255 pieces of " +
                                            NamedLimit{piece_size, "codec.piece_size"}.text()};
  }
  options = {.compressible = options.compressible};  // or it could land between another frame's pieces
  Buffer& message = context_.workspace->encrypted;   // free, since this format has no cipher
  while (!frame.empty()) {
    const ByteView piece = frame.first(std::min(piece_size, frame.size()));
    *message.reset(1) = static_cast<std::uint8_t>(remaining--);
    message.append(piece);
    frame = frame.subspan(piece.size());
    next().send(message.view(), options);
  }
}

std::optional<ByteView> PiecePeer::receive() {
  if (remaining_ == 0) joined_.clear_and_trim(0);
  while (const auto message = next().receive()) {
    check(*message);
    first_message_ = false;
    const bool whole = std::exchange(remaining_, message->front()) == 0 && remaining_ == 0;
    if (whole) return message->subspan(1);
    joined_.append(message->subspan(1));
    if (remaining_ == 0) return joined_.view();
  }
  return std::nullopt;
}

void PiecePeer::check(ByteView message) const {
  if (message.empty()) throw Fault{Cause::empty_piece, "a message has no bytes"};
  const std::uint8_t counter = message.front();
  if (message.size() == 1)
    throw Fault{Cause::empty_piece, "a message has nothing after its counter, " + hex_of(counter)};
  if (remaining_ != 0 && counter != remaining_ - 1) {
    throw Fault{Cause::bad_counter, "a message's counter is " + hex_of(counter) + " after " +
                                        hex_of(remaining_) + ", and not one less" +
                                        (counter == bedrock_header ? looks_like_bedrock : "")};
  }
  if (counter >= max_pieces)
    throw Fault{Cause::too_many_pieces, "a message's counter is ff, which announces a 256th piece"};
  // Bedrock's header is also the counter of 255 pieces, but no connection opens with so large a frame.
  if (first_message_ && is_bedrock_frame(message, context_))
    throw Fault{Cause::bad_header, std::string{"the first message starts with fe"} + looks_like_bedrock};

  // Data that would not compress is a little larger than its batch.
  const std::size_t size = joining() + message.size() - 1;
  if (size - std::min(size, size / 256 + 64) > context_.max_batch.value) {
    throw Fault{Cause::too_large, "a frame's pieces, " + std::to_string(size) + " bytes so far, exceed " +
                                      context_.max_batch.text()};
  }
}

void PiecePeer::end_input() const {
  if (remaining_ == 0) return;
  const char* likeness = remaining_ == bedrock_header
                             ? looks_like_bedrock
                             : "; if these are whole frames with no counter, try piece_size = 0";
  throw Fault{Cause::truncated_batch,
              "the input ends after a message whose counter is " + hex_of(remaining_) + likeness};
}

}  // namespace tickferry::detail
