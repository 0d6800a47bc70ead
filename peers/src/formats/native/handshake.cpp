#include "formats/native/handshake.hpp"

#include <algorithm>
#include <string>

#include "formats/diagnosis.hpp"

namespace tickferry::detail {
namespace {

constexpr std::string_view native_prologue = "tickferry native 2";

enum class Refusal : std::uint8_t { wrong_key = 1, replayed = 2 };

bool is_frame(ByteView frame, FrameKind kind, std::size_t body_size) {
  return frame.size() == 2 + body_size && frame[0] == datagram_header && Lane{frame[1]} == lane_of(kind);
}

std::string frame_in_words(ByteView frame) {
  return "a frame of " + std::to_string(frame.size()) + " bytes" +
         (frame.empty() ? "" : " that starts with " + hex_of(frame[0]));
}

[[noreturn]] void refuse_hello(Peer& wire, Refusal refusal, const Fault& fault) {
  const auto why = static_cast<std::uint8_t>(refusal);
  send_clear(wire, datagram_header, FrameKind::refusal, {&why, 1});
  throw Fault{fault};
}

}  // namespace

void send_clear(Peer& wire, std::uint8_t header, FrameKind kind, ByteView body) {
  Bytes frame(2 + body.size(), header);
  frame[1] = static_cast<std::uint8_t>(lane_of(kind));
  std::copy(body.begin(), body.end(), frame.begin() + 2);
  wire.send(frame, {});
  wire.flush();
}

SecureHandshake::SecureHandshake(const HandshakeKey& key)
    : seen_{key.seen}, server_public_{key.server_public} {
  if (key.server_private != nullptr) server_private_.key = *key.server_private;
}

void SecureHandshake::send_hello(Peer& wire) {
  noise_ = std::make_unique<NoiseNK>(bytes_of(native_prologue), server_public_, nullptr);
  write_message(FrameKind::hello, wire);
}

void SecureHandshake::read(ByteView frame, Peer& wire, Key& outbound, Key& inbound) {
  const bool is_server = seen_ != nullptr;
  is_server ? read_hello(frame, wire) : read_answer(frame);
  is_server ? noise_->split(inbound, outbound) : noise_->split(outbound, inbound);
}

void SecureHandshake::read_hello(ByteView frame, Peer& wire) {
  if (!is_frame(frame, FrameKind::hello, NoiseNK::overhead)) {
    throw Fault{Cause::bad_handshake, "the client sent " + frame_in_words(frame) +
                                          ", and no hello: it needs this server's key as its server_key"};
  }
  noise_ = std::make_unique<NoiseNK>(bytes_of(native_prologue), server_public_, &server_private_.key);
  if (!noise_->read(frame.subspan(2))) {
    refuse_hello(wire, Refusal::wrong_key,
                 {Cause::wrong_server_key, "the client's hello is not for this server's key"});
  }
  Key ephemeral;
  std::copy_n(&frame[2], ephemeral.size(), ephemeral.begin());
  if (!seen_->add(ephemeral)) {
    refuse_hello(wire, Refusal::replayed,
                 {Cause::replayed_handshake, "another connection has sent the same hello"});
  }
  write_message(FrameKind::answer, wire);
}

void SecureHandshake::read_answer(ByteView frame) {
  if (is_frame(frame, FrameKind::refusal, 1)) {
    if (Refusal{frame[2]} == Refusal::wrong_key)
      throw Fault{Cause::wrong_server_key, "the server says that server_key is not its key"};
    if (Refusal{frame[2]} == Refusal::replayed)
      throw Fault{Cause::replayed_handshake, "the server says that it has had this hello before"};
  }
  if (!is_frame(frame, FrameKind::answer, NoiseNK::overhead)) {
    throw Fault{Cause::bad_handshake, "the server sent " + frame_in_words(frame) +
                                          ", and no answer to the hello: it needs an identity"};
  }
  if (!noise_->read(frame.subspan(2)))
    throw Fault{Cause::wrong_server_key, "the answer to the hello is not from the holder of server_key"};
}

void SecureHandshake::write_message(FrameKind kind, Peer& wire) {
  const SecretKey ephemeral{new_private_key()};
  const std::optional<Bytes> message = noise_->write(ephemeral.key, {});
  if (!message) throw Fault{Cause::wrong_server_key, "server_key is no usable X25519 key"};
  send_clear(wire, datagram_header, kind, *message);
}

}  // namespace tickferry::detail
