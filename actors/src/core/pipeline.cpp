#include "core/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "support/log.hpp"
#include "support/overloaded.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

CloseReason reason_of_current_exception(Cause otherwise) {
  try {
    throw;
  } catch (const Fault& fault) {
    return {fault.cause(), fault.what()};
  } catch (...) {
    return {otherwise, current_exception_text()};
  }
}

Pipeline::Pipeline(Output& output, CodecSetup setup, Workspace& workspace, const Limits& limits,
                   TimePoint now)
    : output_{output},
      state_{setup.key ? State::handshaking : State::open},
      frame_per_packet_{setup.chain.peers.empty()},
      rates_{limits, setup.chain.side, now} {
  if (setup.key) handshake_ = std::make_unique<Handshake>(Handshake{setup.chain.side == Side::client});
  Transport& wire = *this;
  Codec& codec = codec_.emplace(wire, std::move(setup.chain), workspace, setup.key ? &*setup.key : nullptr);
  if (codec.state.largest_batch != SIZE_MAX) frame_per_packet_ = false;  // it cuts frames into pieces
  codec.state.seen_salts = setup.seen_salts;
  if (setup.compression) {
    codec.enable_compression(*setup.compression, Direction::both);
    codec.state.guards_secrets = codec.state.format.secure;  // whether the cipher is ours or the transport's
  }
  follow(limits);
}

void Pipeline::cap_cuts(std::uint16_t unreliable, std::size_t reliable) noexcept {
  unreliable_cap_ = unreliable;
  if (codec_) codec_->state.largest_batch = std::min(codec_->state.largest_batch, reliable);
}

void Pipeline::follow(const Limits& limits) noexcept {
  rates_.follow(limits);
  if (!codec_) return;
  codec_->state.max_packets.value = limits.max_packets;
  codec_->state.cut_unreliable_bytes =
      std::min<std::size_t>(limits.cut_unreliable_bytes, unreliable_cap_ != 0 ? unreliable_cap_ : SIZE_MAX);
}

template <class Step>
void Pipeline::guarded(Step step) {
  try {
    if (codec_) step(*codec_);
  } catch (...) {
    abort(reason_of_current_exception(Cause::peer_error));
  }
}

void Pipeline::send(ByteView batch, SendOptions options, bool only_small) {
  if (is_ending()) return;
  guarded([&](Codec& codec) {
    handshake_ ? handshake_->waiting.push_back({options, Buffer{batch}})
               : codec.send_batch(batch, options, only_small);
  });
}

bool Pipeline::send_on(std::uint8_t channel, ByteView frame, Reliability reliability) {
  const auto packets = may_be_lost(reliability) ? codec()->state.unreliable_packets : std::uint16_t{0};
  if (state_ >= State::closing) goodbye_bytes_ = static_cast<std::uint16_t>(frame.size());
  output_.write(WriteFrame{reliability, channel, packets}, frame);
  return true;
}

void Pipeline::follow_with(OutletCall call, ByteView payload) {
  if (is_ending()) return;
  guarded([&](Codec&) {
    handshake_ ? handshake_->waiting.push_back({call, Buffer{payload}}) : output_.write(call, payload);
  });
}

// The frames that came before a fault are still decoded, and must not pass for what they are not.
bool Pipeline::takes_switch(Direction direction) const noexcept {
  return !is_ending() || direction == Direction::inbound;
}

void Pipeline::enable_compression(const CompressionOptions& options, Direction direction) {
  if (!takes_switch(direction)) return;
  guarded([&](Codec& codec) {
    handshake_ ? handshake_->waiting.push_back({options}) : codec.enable_compression(options, direction);
  });
}

void Pipeline::enable_encryption(Cipher cipher, const Key& key, Direction direction) {
  if (takes_switch(direction))
    guarded([&](Codec& codec) { codec.framing().enable_encryption(cipher, key, direction); });
}

// A secure connection is activated before its first frame, so its channels never wait for this barrier.
void Pipeline::activate() {
  enable_encryption(Cipher::none, {}, Direction::inbound);
  if (!is_ending()) output_.write(Barrier{}, {});
}

void Pipeline::send_hello() {
  handshake_->hello_due = false;
  guarded([&](Codec& codec) {
    codec.framing().send_hello();
    output_.write(FlushFrames{}, {});
  });
}

void Pipeline::take_frame(const Frame& frame, NamedLimit max_batch) {
  Codec& codec = *this->codec();
  codec.state.max_batch = max_batch;
  try {
    decode(codec, frame);
  } catch (...) {
    if (handshake_) output_.write(FlushFrames{}, {});  // a refusal
    abort(reason_of_current_exception(Cause::peer_error));
    return finish();
  }
  if (!handshake_) return;
  output_.write(FlushFrames{}, {});
  if (codec.state.secured) end_handshake();
}

void Pipeline::decode(Codec& codec, const Frame& frame) {
  const std::size_t joined_size = frame.bytes.size() + codec.state.joining;
  const std::uint64_t discarded = codec.state.discarded;
  const auto charge = [&](std::size_t packets, std::size_t bytes) {
    rates_.charge(packets, bytes, frame.earliest, frame.arrival);
  };
  codec.state.channel = frame.channel;
  codec.feed(frame.bytes.view());
  while (const auto batch = codec.receive_batch()) {
    // Padding and empty batches cost work too.
    charge(std::max<std::size_t>(batch->packets, 1), std::max(batch->bytes.size(), joined_size));
    if (batch->packets != 0) output_.deliver(*batch, frame);
  }
  if (codec.state.joining != 0) charge(1, 0);
  if (codec.state.discarded != discarded) charge(1, frame.bytes.size());
}

void Pipeline::end_handshake() {
  const std::unique_ptr<Handshake> handshake = std::move(handshake_);
  state_ = State::open;
  for (const Handshake::Waiting& next : handshake->waiting) {
    std::visit(Overloaded{[&](SendOptions options) { send(next.batch.view(), options, false); },
                          [&](OutletCall call) { follow_with(call, next.batch.view()); },
                          [&](const CompressionOptions& options) {
                            enable_compression(options, Direction::outbound);
                          }},
               next.what);
  }
  if (handshake->close && state_ == State::open) hang_up(*handshake->close);
}

void Pipeline::begin_close(const CloseReason& reason, bool linger) {
  const OutletCall close = linger ? OutletCall{BeginLinger{}} : CloseTransport{};
  if (state_ == State::closing) output_.write(close, {});
  if (state_ >= State::closing) return;
  if (!is_ending()) reason_ = reason;
  // The close waits for the handshake only if there is something to tell the peer.
  const auto is_batch = [](const Handshake::Waiting& each) { return !each.batch.empty(); };
  if (handshake_ && (reason_.code != 0 || !reason_.detail.empty() ||
                     std::any_of(handshake_->waiting.begin(), handshake_->waiting.end(), is_batch))) {
    handshake_->close = close;
  } else {
    hang_up(close);
  }
}

void Pipeline::hang_up(OutletCall close) {
  state_ = State::closing;
  handshake_.reset();
  say_goodbye();
  output_.write(close, {});
}

void Pipeline::abort(const CloseReason& reason) {
  if (state_ >= State::draining) return;
  if (!is_ending() || reason.is_fault()) reason_ = reason;
  if (reason_.cause == Cause::remote_close) {
    if (const auto& told = codec()->state.goodbye)
      reason_ = {told->cause, printable(told->detail), told->code};
    if (handshake_) {
      reason_.detail =
          "the peer left during the secure handshake" + (reason_.detail.empty() ? "" : ": " + reason_.detail);
    }
  }
  state_ = State::draining;
  say_goodbye();
  output_.write(Abandon{reason_.cause}, {});
  if (handshake_) finish();
}

void Pipeline::finish() noexcept {
  if (state_ == State::ended) return;  // no write, since another thread may be reading the reason
  state_ = State::ended;
  handshake_.reset();
  codec_.reset();
}

// The detail of a fault may tell of the server's insides, so the peer gets only its cause.
void Pipeline::say_goodbye() {
  Buffer reason;
  std::memcpy(reason.extend(sizeof reason_.code), &reason_.code, sizeof reason_.code);
  reason.append(bytes_of(reason_.detail));
  output_.write(SetReason{reason_.cause}, reason.view());
  Framing& framing = codec()->framing();
  if (output_.peer_gone() || !framing.owes_goodbye(reason_.cause)) return;
  try {
    // Behind all channels, so that a shutdown can tell it from what the game has sent.
    if (reason_.cause == Cause::shutdown && state_ == State::closing) output_.write(Barrier{}, {});
    const bool own_words = reason_.cause == Cause::local_close;
    framing.send_goodbye(reason_.code,
                         own_words ? printable(reason_.detail, max_goodbye_text) : to_string(reason_.cause));
    output_.write(FlushFrames{}, {});
  } catch (...) {  // NOLINT(bugprone-empty-catch): a host's peer has thrown, and the connection ends anyway
  }
}

}  // namespace tickferry::detail
