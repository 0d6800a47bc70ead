#include "formats/native/datagram_cipher.hpp"

#include <cryptopp/misc.h>

#include <algorithm>
#include <string>

#include "tickferry/detail/codec.hpp"

namespace tickferry::detail {
namespace {

constexpr std::size_t counter_size = 7;

template <class State>
State& state_of(Lane lane, std::vector<std::pair<Lane, State>>& states) {
  for (auto& [known, state] : states) {
    if (known == lane) return state;
  }
  return states.emplace_back(lane, State{}).second;
}

constexpr std::size_t header_size(Lane lane) noexcept {
  return may_be_lost(kind_of(lane)) ? 2 + counter_size : 2;
}

/// As Noise encodes the 64-bit nonce whose top byte is the lane.
Nonce nonce_of(Lane lane, std::uint64_t counter) noexcept {
  Nonce nonce{};
  CryptoPP::PutWord(false, CryptoPP::BIG_ENDIAN_ORDER, &nonce[4], counter);
  nonce[4] = static_cast<std::uint8_t>(lane);
  return nonce;
}

std::uint64_t counter_in(ByteView header) noexcept {
  return CryptoPP::GetWord<std::uint64_t>(false, CryptoPP::BIG_ENDIAN_ORDER, &header[1]) & (UINT64_MAX >> 8U);
}

}  // namespace

void DatagramCipher::seal(Lane lane, ByteView payload, Buffer& frame) {
  const Nonce nonce = nonce_of(lane, state_of(lane, sent_)++);
  const std::size_t clear = header_size(lane);
  std::uint8_t* const out = frame.reset(clear + payload.size() + tag_size);
  out[0] = outbound_header_;
  std::copy_n(&nonce[4], clear - 1, out + 1);
  sealer_->seal(nonce, {out, clear}, payload, out + clear);  // NOLINT(bugprone-unchecked-optional-access)
}

std::optional<FrameKind> DatagramCipher::open(ByteView frame, Buffer& payload) {
  if (frame.size() < 2) throw Fault{Cause::bad_header, "a frame ends after its first byte"};
  const Lane lane{frame[1]};
  const FrameKind kind = kind_of(lane);
  if (kind >= FrameKind::hello) {
    throw Fault{Cause::bad_header, "a frame's second byte is " + hex_of(frame[1]) +
                                       ", which belongs to a handshake, and this connection has its key"};
  }
  ReplayWindow& window = state_of(lane, received_);
  const bool whole = frame.size() >= header_size(lane);
  const std::uint64_t counter = whole && may_be_lost(kind) ? counter_in(frame) : window.next();
  if (kind >= FrameKind::proof && counter != 0)
    throw Fault{Cause::bad_header, "a second frame starts with " + hex_of(frame[0]) + " " + hex_of(frame[1])};

  const bool wanted = kind == FrameKind::sequenced ? counter >= window.next() : window.is_new(counter);
  if (wanted && whole &&  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
      opener_->open(nonce_of(lane, counter), frame.first(header_size(lane)), frame.subspan(header_size(lane)),
                    payload.reset(frame.size()))) {
    payload.set_size(frame.size() - header_size(lane) - tag_size);
    window.mark(counter);
    proven_ = true;
    return kind;
  }
  // Until a frame has been good, the likely cause is a wrong key, which silence would hide.
  if (!may_be_lost(kind) || !proven_) {
    throw Fault{Cause::bad_checksum, "decrypt: encrypted frame " + std::to_string(counter + 1) + " of lane " +
                                         hex_of(frame[1]) +
                                         " is damaged, out of order, or under another key"};
  }
  return std::nullopt;
}

}  // namespace tickferry::detail
