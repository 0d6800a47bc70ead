#include "formats/stream_framing.hpp"

#include <string>

#include "formats/diagnosis.hpp"

namespace tickferry::detail {

void CipherStream::refuse_frame() const {
  throw Fault{Cause::bad_checksum, "decrypt: encrypted frame " + std::to_string(counter_ + 1) +
                                       " is damaged, out of order, or under another key"};
}

void StreamFraming::encrypt_with(Cipher cipher, std::unique_ptr<CipherStream> stream) {
  encryptor_ = std::move(stream);
  state_.stream_cipher = cipher;
  state_.carries_unreliable = false;
}

void StreamFraming::add_footprint(Direction direction, Footprint& footprint) const noexcept {
  if (const auto& stream = direction == Direction::inbound ? decryptor_ : encryptor_)
    stream->add_to(footprint);
}

void StreamFraming::send(ByteView payload, SendOptions options) {
  Buffer& frame = state_.workspace->encrypted;
  *frame.reset(1) = header_;
  if (encryptor_) {
    const StageScope stage{*state_.workspace, Stage::encrypt};
    encryptor_->process(payload, frame);
    options = {.compressible = options.compressible};  // a frame out of place would break every later one
  } else {
    frame.append(payload);
  }
  next().send(frame.view(), options);
}

std::optional<ByteView> StreamFraming::receive() {
  const auto frame = next().receive();
  return frame ? std::optional{payload_of(*frame)} : std::nullopt;
}

ByteView StreamFraming::payload_of(ByteView frame) {
  if (frame.empty()) throw Fault{Cause::bad_header, "a frame has no bytes"};
  if (frame.front() != header_) {
    throw Fault{Cause::bad_header, "a frame starts with " + hex_of(frame.front()) + ", and those of the " +
                                       std::string{state_.format.name} + " format with " + hex_of(header_) +
                                       diagnose_frame(frame, state_)};
  }
  if (!decryptor_) return frame.subspan(1);
  Buffer& payload = state_.workspace->decrypted;
  const StageScope stage{*state_.workspace, Stage::decrypt};
  payload.clear();
  decryptor_->process(frame.subspan(1), payload);
  return payload.view();
}

}  // namespace tickferry::detail
