#include <cryptopp/misc.h>

#include <stdexcept>
#include <string>

#include "built_in_peers.hpp"
#include "datagram_cipher.hpp"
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

CipherPeer::CipherPeer(ChainContext& context) : context_{context} {}
CipherPeer::~CipherPeer() = default;

DatagramCipher& CipherPeer::datagrams() {
  if (!datagrams_) datagrams_ = std::make_unique<DatagramCipher>();
  return *datagrams_;
}

bool CipherPeer::has_key(Direction direction) const noexcept {
  return direction == Direction::outbound ? encryptor_ || (datagrams_ && datagrams_->seals())
                                          : decryptor_ || (datagrams_ && datagrams_->opens());
}

void CipherPeer::enable(Cipher cipher, const Key& key, Direction direction) {
  if (cipher == Cipher::none) return;
  const bool outbound = direction != Direction::inbound;
  const bool inbound = direction != Direction::outbound;
  // Starting over with the same key would repeat the key stream.
  if ((outbound && has_key(Direction::outbound)) || (inbound && has_key(Direction::inbound)))
    throw std::logic_error{"encryption is already on"};
  const Side other = context_.side == Side::server ? Side::client : Side::server;
  if (cipher == Cipher::aes_gcm_datagram) {
    if (outbound) datagrams().set_outbound_key(direction_key(key, datagram_header, context_.side).key);
    if (inbound) datagrams().set_inbound_key(direction_key(key, datagram_header, other).key);
    return;
  }
  if (inbound) decryptor_ = make_decryptor(cipher, key, other);
  if (!outbound) return;
  encryptor_ = make_encryptor(cipher, key, context_.side);
  context_.unreliable_cut = 0;
}

void CipherPeer::add_footprint(Direction direction, Footprint& footprint) const noexcept {
  if (const auto& stream = direction == Direction::inbound ? decryptor_ : encryptor_)
    stream->add_to(footprint);
  footprint.add(datagrams_.get(), sizeof(DatagramCipher));
}

void CipherPeer::send(ByteView payload, SendOptions options) {
  if (datagrams_ && datagrams_->seals()) {
    if (options.reliability == Reliability::unreliable)
      return send_sealed(FrameKind::unreliable, payload, options);
    if (may_be_lost(options.reliability)) return send_sealed(FrameKind::sequenced, payload, options);
    options.reliability = Reliability::reliable_ordered;  // its counter is not sent
    return send_sealed(FrameKind::reliable, payload, options);
  }
  Buffer& frame = context_.workspace->encrypted;
  *frame.reset(1) = header();
  if (encryptor_) {
    const StageScope stage{*context_.workspace, Stage::encrypt};
    encryptor_->process(payload, frame);
    options = {.compressible = options.compressible};  // a frame out of place would break every later one
  } else {
    frame.append(payload);
  }
  next().send(frame.view(), options);
}

void CipherPeer::send_sealed(FrameKind kind, ByteView payload, SendOptions options) {
  if (options.channel >= max_channels) throw std::invalid_argument{"a peer has set a channel above 31"};
  Buffer& frame = context_.workspace->encrypted;
  {
    const StageScope stage{*context_.workspace, Stage::encrypt};
    datagrams_->seal(lane_of(kind, options.channel), payload, frame);
  }
  next().send(frame.view(), options);
  if (kind >= FrameKind::proof) next().flush();
}

void CipherPeer::send_goodbye(std::uint32_t code, std::string_view text) {
  Buffer payload;
  CryptoPP::PutWord(false, CryptoPP::BIG_ENDIAN_ORDER, payload.extend(sizeof code), code);
  payload.append(bytes_of(text.substr(0, max_goodbye_text)));
  send_sealed(FrameKind::goodbye, payload.view(), {});
}

std::optional<ByteView> CipherPeer::receive() {
  auto frame = next().receive();
  for (; frame && datagrams_ && datagrams_->opens(); frame = next().receive()) {
    if (const auto payload = open_datagram(*frame)) return payload;
  }
  if (!frame) return std::nullopt;
  check_header(*frame, header());
  if (!decryptor_) return frame->subspan(1);
  Buffer& payload = context_.workspace->decrypted;
  const StageScope stage{*context_.workspace, Stage::decrypt};
  payload.clear();
  decryptor_->process(frame->subspan(1), payload);
  return payload.view();
}

void CipherPeer::check_header(ByteView frame, std::uint8_t expected) const {
  if (frame.empty()) throw Fault{Cause::bad_header, "a frame has no bytes"};
  if (frame.front() == expected) return;
  const std::string found = "a frame starts with " + hex_of(frame.front()) + ", and those of the ";
  if (expected == datagram_header) {
    throw Fault{Cause::bad_header,
                found + "cipher aes-gcm-datagram with 02" +
                    (frame.front() == native_header ? "; the peer has no key, or uses aes-gcm" : "")};
  }
  throw Fault{Cause::bad_header, found + std::string{to_string(context_.format)} + " format with " +
                                     hex_of(expected) + diagnose_frame(frame, context_)};
}

std::optional<ByteView> CipherPeer::open_datagram(ByteView frame) {
  check_header(frame, datagram_header);
  const StageScope stage{*context_.workspace, Stage::decrypt};
  const auto kind = datagrams_->open(frame, context_.workspace->decrypted);
  if (!kind || *kind == FrameKind::proof) return std::nullopt;
  const ByteView payload = context_.workspace->decrypted.view();
  if (*kind != FrameKind::goodbye) return payload;

  constexpr std::size_t code_size = sizeof(CloseReason::code);
  if (payload.size() < code_size) throw Fault{Cause::truncated_batch, "a goodbye ends before its code"};
  datagrams_->goodbye = {Cause::remote_close,
                         std::string{text_of(payload).substr(code_size, max_goodbye_text)},
                         CryptoPP::GetWord<std::uint32_t>(false, CryptoPP::BIG_ENDIAN_ORDER, payload.data())};
  return std::nullopt;
}

}  // namespace tickferry::detail
