// The library's own format, in its three versions. docs/wire-formats.md specifies them.
#include <cryptopp/hkdf.h>
#include <cryptopp/misc.h>
#include <cryptopp/sha.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "formats/diagnosis.hpp"
#include "formats/native/datagram_cipher.hpp"
#include "formats/native/handshake.hpp"
#include "formats/stream_framing.hpp"
#include "tickferry/key_pair.hpp"

namespace tickferry::detail {
namespace {

constexpr Side other_side(Side side) noexcept { return side == Side::server ? Side::client : Side::server; }

bool is_unreliable_frame(ByteView frame) noexcept {
  return frame.size() >= 2 && (frame[0] == datagram_header || frame[0] == salted_header) &&
         may_be_lost(kind_of(Lane{frame[1]}));
}

/// The key of the frames that `sender` sends.
SecretKey direction_key(const Key& connection_key, std::uint8_t version, Side sender, ByteView salt = {}) {
  const std::string label =
      "tickferry native " + std::to_string(version) + (sender == Side::server ? " server" : " client");
  SecretKey derived;
  CryptoPP::HKDF<CryptoPP::SHA256>{}.DeriveKey(derived.key.data(), derived.key.size(), connection_key.data(),
                                               connection_key.size(), salt.data(), salt.size(),
                                               bytes_of(label).data(), label.size());
  return derived;
}

/// Version 1's cipher.
template <bool Encrypts>
class NativeStream final : public CipherStream {
 public:
  NativeStream(const Key& key, Side sender) : gcm_{direction_key(key, native_header, sender).key} {}

  void process(ByteView in, Buffer& out) override {
    Nonce nonce{};
    CryptoPP::PutWord(false, CryptoPP::LITTLE_ENDIAN_ORDER, nonce.data(), counter_);
    if constexpr (Encrypts) {
      gcm_.seal(nonce, {&native_header, 1}, in, out.extend(in.size() + tag_size));
    } else {
      if (!gcm_.open(nonce, {&native_header, 1}, in, out.extend(in.size()))) refuse_frame();
      out.set_size(out.size() - tag_size);
    }
    ++counter_;
  }

  void add_to(Footprint& footprint) const noexcept override { footprint.add(this, sizeof *this); }

 private:
  std::conditional_t<Encrypts, Sealer, Opener> gcm_;
};

class NativeFraming final : public StreamFraming {
 public:
  NativeFraming(CodecState& state, const HandshakeKey* key)
      : StreamFraming{state, native_header},
        handshake_{key != nullptr ? std::make_unique<SecureHandshake>(*key) : nullptr},
        awaits_proof_{key != nullptr} {}

  void enable_encryption(Cipher cipher, const Key& key, Direction direction) override {
    if (direction != Direction::outbound) key_may_come_ = false;
    if (cipher == Cipher::none) return;
    keys_.claim(direction);
    if (direction != Direction::inbound) set_outbound_key(cipher, key);
    if (direction != Direction::outbound) set_inbound_key(cipher, key);
  }

  void send_hello() override { handshake_->send_hello(next()); }

  void send(ByteView payload, SendOptions options) override {
    if (handshake_)
      throw Fault{Cause::peer_error, "a peer above the cipher sent before the handshake had given it a key"};
    if (!datagrams_ || !datagrams_->seals()) return StreamFraming::send(payload, options);
    if (options.reliability == Reliability::unreliable)
      return send_sealed(FrameKind::unreliable, payload, options);
    if (may_be_lost(options.reliability)) return send_sealed(FrameKind::sequenced, payload, options);
    options.reliability = Reliability::reliable_ordered;  // its counter is not sent
    send_sealed(FrameKind::reliable, payload, options);
  }

  std::optional<ByteView> receive() override {
    while (const auto frame = next().receive()) {
      if (handshake_) [[unlikely]] {
        shake_hands(*frame);
      } else if (!frame->empty() && frame->front() == salted_header && comes_before_key(*frame)) {
        continue;
      } else if (inbound_header_ == 0) {
        return payload_of(*frame);
      } else if (const auto payload = open_datagram(*frame)) {
        return payload;
      }
    }
    return std::nullopt;
  }

  // A host that names no cipher has not asked for a frame that ~Runtime might send through its transport.
  [[nodiscard]] bool owes_goodbye(Cause cause) const noexcept override {
    return datagrams_ && datagrams_->seals() && !said_goodbye_ && !(sent_salt_ && cause == Cause::shutdown);
  }

  void send_goodbye(std::uint32_t code, std::string_view text) override {
    said_goodbye_ = true;
    Buffer payload;
    CryptoPP::PutWord(false, CryptoPP::BIG_ENDIAN_ORDER, payload.extend(sizeof code), code);
    payload.append(bytes_of(text.substr(0, max_goodbye_text)));
    send_sealed(FrameKind::goodbye, payload.view(), {});
  }

  void add_footprint(Direction direction, Footprint& footprint) const noexcept override {
    StreamFraming::add_footprint(direction, footprint);
    footprint.add(datagrams_.get(), sizeof(DatagramCipher));
  }

 private:
  /// What the inbound key of `aes-gcm-salted` is made from. Either may come first.
  struct InboundSalt {
    std::optional<Key> salt;
    std::optional<SecretKey> key;
  };

  DatagramCipher& datagrams() {
    if (!datagrams_) datagrams_ = std::make_unique<DatagramCipher>();
    return *datagrams_;
  }
  InboundSalt& salted() {
    if (!salted_) salted_ = std::make_unique<InboundSalt>();
    return *salted_;
  }

  void set_outbound_key(Cipher cipher, const Key& key) {
    state_.guards_secrets = true;
    if (cipher == Cipher::aes_gcm)
      return encrypt_with(cipher, std::make_unique<NativeStream<true>>(key, state_.side));
    sent_salt_ = cipher == Cipher::aes_gcm_salted;
    const std::uint8_t header = sent_salt_ ? salted_header : datagram_header;
    const Bytes salt = sent_salt_ ? random_bytes(sizeof(Key)) : Bytes{};
    datagrams().set_outbound_key(direction_key(key, header, state_.side, salt).key, header);
    if (sent_salt_) send_clear(next(), header, FrameKind::hello, salt);
  }

  void set_inbound_key(Cipher cipher, const Key& key) {
    const Side sender = other_side(state_.side);
    if (cipher == Cipher::aes_gcm) return decrypt_with(std::make_unique<NativeStream<false>>(key, sender));
    if (cipher == Cipher::aes_gcm_datagram) {
      inbound_header_ = datagram_header;
      return datagrams().set_inbound_key(direction_key(key, datagram_header, sender).key);
    }
    inbound_header_ = salted_header;
    datagrams();
    salted().key.emplace().key = key;
    open_with_salt();
  }

  void open_with_salt() {
    auto& [salt, key] = *salted_;
    if (!key || !salt) return;
    datagrams_->set_inbound_key(direction_key(key->key, salted_header, other_side(state_.side), *salt).key);
    key.reset();
  }

  /// Takes the salt, which the peer sends as soon as it has the key, and so perhaps before this end has.
  /// Drops an unreliable frame, which may pass its salt and the packet that brings the key.
  bool comes_before_key(ByteView frame) {
    if (inbound_header_ == salted_header ? datagrams_->opens() : !key_may_come_) return false;
    if (is_unreliable_frame(frame)) return ++state_.discarded, true;
    if (frame.size() != 2 + sizeof(Key) || Lane{frame[1]} != lane_of(FrameKind::hello) || salted().salt)
      return false;
    std::copy(frame.begin() + 2, frame.end(), salted_->salt.emplace().begin());
    open_with_salt();
    return true;
  }

  void shake_hands(ByteView frame) {
    SecretKey outbound;
    SecretKey inbound;
    handshake_->read(frame, next(), outbound.key, inbound.key);
    handshake_.reset();
    datagrams().set_outbound_key(outbound.key, inbound_header_ = datagram_header);
    datagrams_->set_inbound_key(inbound.key);
    key_may_come_ = false;
    if (state_.side == Side::server) return;
    awaits_proof_ = false;  // the server's answer is proof enough
    state_.secured = true;
    send_sealed(FrameKind::proof, {}, {});
  }

  void send_sealed(FrameKind kind, ByteView payload, SendOptions options) {
    if (options.channel >= max_channels) throw std::invalid_argument{"a peer has set a channel above 31"};
    Buffer& frame = state_.workspace->encrypted;
    {
      const StageScope stage{*state_.workspace, Stage::encrypt};
      datagrams_->seal(lane_of(kind, options.channel), payload, frame);
    }
    next().send(frame.view(), options);
    if (kind >= FrameKind::proof) next().flush();
  }

  void check_datagram(ByteView frame) const {
    if (frame.empty()) throw Fault{Cause::bad_header, "a frame has no bytes"};
    if (frame.front() != inbound_header_) {
      const Cipher own = inbound_header_ == salted_header ? Cipher::aes_gcm_salted : Cipher::aes_gcm_datagram;
      const std::string hint = frame.front() == native_header
                                   ? R"(; the peer has no key, or needs codec.cipher = "aes-gcm" here)"
                                   : diagnose_frame(frame, state_);
      throw Fault{Cause::bad_header, "a frame starts with " + hex_of(frame.front()) +
                                         ", and those of the cipher " + std::string{to_string(own)} +
                                         " with " + hex_of(inbound_header_) + hint};
    }
    if (!datagrams_->opens()) throw Fault{Cause::bad_header, "a frame has come before its salt"};
  }

  /// Nothing if the frame holds no batch.
  std::optional<ByteView> open_datagram(ByteView frame) {
    check_datagram(frame);
    const StageScope stage{*state_.workspace, Stage::decrypt};
    const Buffer& payload = state_.workspace->decrypted;
    const std::optional<FrameKind> kind =
        salted_ || awaits_proof_ ? open_first(frame) : datagrams_->open(frame, state_.workspace->decrypted);
    if (!kind) ++state_.discarded;
    if (!kind || *kind == FrameKind::proof) return std::nullopt;
    state_.channel = frame[1] % max_channels;
    if (*kind != FrameKind::goodbye) return payload.view();

    constexpr std::size_t code_size = sizeof(CloseReason::code);
    if (payload.size() < code_size) throw Fault{Cause::truncated_batch, "a goodbye ends before its code"};
    state_.goodbye = std::make_unique<CloseReason>(CloseReason{
        Cause::remote_close, std::string{text_of(payload.view()).substr(code_size, max_goodbye_text)},
        CryptoPP::GetWord<std::uint32_t>(false, CryptoPP::BIG_ENDIAN_ORDER, payload.data())});
    return std::nullopt;
  }

  /// It shows that the peer has the key. Only then is a salt remembered, so that nobody without the key can
  /// push salts out of that memory.
  std::optional<FrameKind> open_first(ByteView frame) {
    std::optional<FrameKind> kind;
    try {
      kind = datagrams_->open(frame, state_.workspace->decrypted);
    } catch (const Fault& fault) {
      if (!awaits_proof_ || fault.cause() != Cause::bad_checksum) throw;
      throw Fault{Cause::replayed_handshake,
                  "the client's hello was good, but it lacks the keys that follow from it"};
    }
    state_.secured = std::exchange(awaits_proof_, false);
    const std::unique_ptr<InboundSalt> proven = std::move(salted_);
    if (proven && proven->salt && state_.seen_salts != nullptr && !state_.seen_salts->add(*proven->salt))
      throw Fault{Cause::replayed_handshake, "another connection has sent the same salt"};
    return kind;
  }

  std::unique_ptr<DatagramCipher> datagrams_;
  std::unique_ptr<SecureHandshake> handshake_;  // until it has given the keys
  std::unique_ptr<InboundSalt> salted_;         // until a frame has passed its tag
  std::uint8_t inbound_header_ = 0;             // 0 until there is an inbound key of version 2 or 3
  bool awaits_proof_;
  bool key_may_come_ = true;  // inbound
  bool sent_salt_ = false;
  bool said_goodbye_ = false;
};

constexpr std::array native_compressions{Compression::lz4, Compression::none};
constexpr std::array native_ciphers{Cipher::aes_gcm_salted, Cipher::aes_gcm_datagram, Cipher::aes_gcm};

}  // namespace

extern constinit const WireFormat native_format{
    .name = "native",
    .make_framing = [](CodecState& state, const HandshakeKey* key) -> std::unique_ptr<Framing> {
      return std::make_unique<NativeFraming>(state, key);
    },
    .compressions = native_compressions,
    .ciphers = native_ciphers,
    .always_has_id_byte = true,
    .secure = true,
    .may_be_lost = &is_unreliable_frame,
    .diagnose = &diagnose_payload};

}  // namespace tickferry::detail
