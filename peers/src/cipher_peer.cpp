#include <stdexcept>
#include <string>

#include "built_in_peers.hpp"
#include "diagnosis.hpp"

namespace tickferry::detail {

void check_supported(Format format, Cipher cipher) {
  if (supports(format, cipher)) return;
  if (format == Format::nethernet) {
    throw std::invalid_argument{"the nethernet format has no cipher: " +
                                std::string{why_nethernet_has_no_cipher}};
  }
  throw std::invalid_argument{"the " + std::string{to_string(format)} + " format has no cipher " +
                              std::string{to_string(cipher)}};
}

void CipherPeer::enable(Cipher cipher, const Key& key, Direction direction) {
  if (cipher == Cipher::none) return;
  const bool outbound = direction != Direction::inbound;
  const bool inbound = direction != Direction::outbound;
  // Starting over with the same key would repeat the key stream.
  if ((outbound && encryptor_) || (inbound && decryptor_)) throw std::logic_error{"encryption is already on"};
  if (outbound) encryptor_ = make_encryptor(cipher, key, context_.side);
  if (inbound)
    decryptor_ = make_decryptor(cipher, key, context_.side == Side::server ? Side::client : Side::server);
}

void CipherPeer::send(ByteView payload, SendOptions options) {
  Buffer& frame = context_.workspace->encrypted;
  *frame.reset(1) = header();
  if (encryptor_) {
    const StageScope stage{*context_.workspace, Stage::encrypt};
    encryptor_->process(payload, frame);
    options.reliability = Reliability::reliable_ordered;  // one lost frame would break every later one
  } else {
    frame.append(payload);
  }
  next().send(frame.view(), options);
}

std::optional<ByteView> CipherPeer::receive() {
  const auto frame = next().receive();
  if (!frame) return std::nullopt;
  if (frame->empty()) throw Fault{Cause::bad_header, "a frame has no bytes"};
  if (frame->front() != header()) {
    throw Fault{Cause::bad_header, "a frame starts with " + hex_of(frame->front()) + ", and those of the " +
                                       std::string{to_string(context_.format)} + " format with " +
                                       hex_of(header()) + diagnose_frame(*frame, context_)};
  }
  if (!decryptor_) return frame->subspan(1);
  Buffer& payload = context_.workspace->decrypted;
  const StageScope stage{*context_.workspace, Stage::decrypt};
  payload.clear();
  decryptor_->process(frame->subspan(1), payload);
  return payload.view();
}

}  // namespace tickferry::detail
