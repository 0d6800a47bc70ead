// Minecraft Bedrock over a WebRTC data channel.
#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "formats/diagnosis.hpp"
#include "formats/stream_framing.hpp"

namespace tickferry::detail {
namespace {

/// Cuts frames into messages, each a counter and a piece, and joins them.
class PieceFraming final : public Framing {
 public:
  explicit PieceFraming(CodecState& state) : state_{state} {
    state.carries_unreliable = false;  // or it could land between another frame's pieces
    if (state.piece_size < SIZE_MAX / max_pieces) state.largest_batch = max_pieces * state.piece_size - 1;
  }

  void send(ByteView frame, SendOptions options) override;
  std::optional<ByteView> receive() override;
  void end_input() const override;

 private:
  static constexpr std::size_t max_pieces = 255;

  void check(ByteView message) const;

  CodecState& state_;
  Buffer joined_;
  std::uint8_t remaining_ = 0;  // the last counter
  bool first_message_ = true;
};

void PieceFraming::send(ByteView frame, SendOptions options) {
  const std::size_t piece_size = state_.piece_size;
  if (frame.empty()) throw Fault{Cause::empty_piece, "a peer sent a frame of no bytes"};
  std::size_t remaining = (frame.size() - 1) / piece_size;
  if (remaining >= max_pieces) {
    throw Fault{Cause::too_many_pieces, "a frame of " + std::to_string(frame.size()) +
                                            " bytes needs more than 255 pieces of " +
                                            NamedLimit{piece_size, "codec.piece_size"}.text()};
  }
  options = {.compressible = options.compressible};
  Buffer& message = state_.workspace->encrypted;  // free, since this format has no cipher
  while (!frame.empty()) {
    const ByteView piece = frame.first(std::min(piece_size, frame.size()));
    *message.reset(1) = static_cast<std::uint8_t>(remaining--);
    message.append(piece);
    frame = frame.subspan(piece.size());
    next().send(message.view(), options);
  }
}

std::optional<ByteView> PieceFraming::receive() {
  if (remaining_ == 0) joined_.clear_and_trim(0);
  while (const auto message = next().receive()) {
    check(*message);
    first_message_ = false;
    const bool whole = std::exchange(remaining_, message->front()) == 0 && remaining_ == 0;
    if (whole) return message->subspan(1);
    joined_.append(message->subspan(1));
    state_.joining = remaining_ != 0 ? joined_.size() : 0;
    if (remaining_ == 0) return joined_.view();
  }
  return std::nullopt;
}

void PieceFraming::check(ByteView message) const {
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
  if (first_message_ && is_bedrock_frame(message, state_))
    throw Fault{Cause::bad_header, std::string{"the first message starts with fe"} + looks_like_bedrock};

  // Data that would not compress is a little larger than its batch.
  const std::size_t size = state_.joining + message.size() - 1;
  if (size - std::min(size, size / 256 + 64) > state_.max_batch.value) {
    throw Fault{Cause::too_large, "a frame's pieces, " + std::to_string(size) + " bytes so far, exceed " +
                                      state_.max_batch.text()};
  }
}

void PieceFraming::end_input() const {
  if (remaining_ == 0) return;
  const char* likeness = remaining_ == bedrock_header
                             ? looks_like_bedrock
                             : "; if these are whole frames with no counter, try piece_size = 0";
  throw Fault{Cause::truncated_batch,
              "the input ends after a message whose counter is " + hex_of(remaining_) + likeness};
}

std::unique_ptr<Framing> make_nethernet_framing(CodecState& state, const HandshakeKey* /*key*/) {
  if (state.piece_size == 0) return std::make_unique<Framing>();  // the transport cuts and joins
  return std::make_unique<PieceFraming>(state);
}

constexpr std::array nethernet_compressions{Compression::deflate, Compression::snappy, Compression::none};

}  // namespace

extern constinit const WireFormat nethernet_format{
    .name = "nethernet",
    .make_framing = &make_nethernet_framing,
    .position = Position::below_cipher,
    .typing = Typing::varint_id,
    .compressions = nethernet_compressions,
    .why_no_cipher = "DTLS protects a NetherNet link, and its peers stay in the clear even after a handshake",
    .always_has_id_byte = true,
    .diagnose = &diagnose_payload};

}  // namespace tickferry::detail
