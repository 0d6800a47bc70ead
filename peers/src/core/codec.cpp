#include "tickferry/detail/codec.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/compression_peer.hpp"

namespace tickferry::detail {
namespace {

/// Takes packets off `batch` up to `most` bytes, and at least one. Counts them in `packets`.
ByteView take_up_to(std::size_t most, ByteView& batch, std::size_t& packets) {
  const std::uint8_t* const begin = batch.data();
  std::size_t size = take_framed(batch).size();
  packets = 1;
  for (ByteView rest = batch; !rest.empty() && (size += take_framed(rest).size()) <= most; ++packets)
    batch = rest;
  return {begin, batch.data()};
}

}  // namespace

Codec::Codec(Transport& transport, ChainOptions options, Workspace& workspace, const HandshakeKey* key)
    : state{wire_format(options.format),
            options.side,
            &workspace,
            {options.max_batch, "limits.max_batch"},
            {options.max_packets, "limits.max_packets"},
            options.cut_unreliable_bytes,
            options.piece_size},
      transport_{transport},
      compression_{std::make_unique<CompressionPeer>(state)},
      framing_{state.format.make_framing(state, key)},
      host_peers_{std::move(options.peers)} {
  const auto stack = [this](Peer& peer) { peer.next_ = std::exchange(first_, &peer); };
  for (const Position position :
       {Position::below_cipher, Position::below_compression, Position::above_compression}) {
    if (position == state.format.position) stack(*framing_);
    if (position == Position::above_compression && !state.format.compressions.empty()) stack(*compression_);
    for (auto host = host_peers_.rbegin(); host != host_peers_.rend(); ++host) {
      if (!host->peer) throw std::invalid_argument{"a host peer is null"};
      if (host->position == position) stack(*host->peer);
    }
  }
}

Codec::~Codec() = default;

CompressionOptions Codec::complete(const CompressionChange& change) const {
  const CompressionOptions whole = change.applied_to(compression_->last());
  check_supported(state.format, whole);
  return whole;
}

void Codec::enable_compression(const CompressionOptions& options, Direction direction) {
  compression_->enable(options, direction);
}

void Codec::add_footprint(Direction direction, Footprint& footprint) const noexcept {
  footprint.begin(Footprint::Part::codec);
  footprint.add(this, sizeof *this + 1);  // and whether its owner still has it
  footprint.add(compression_.get(), sizeof(CompressionPeer));
  footprint.add(framing_.get(), cache_line_size);
  framing_->add_footprint(direction, footprint);
}

void Codec::send(ByteView frame, SendOptions options) {
  if (!transport_.send_on(options.channel, frame, options.reliability))
    throw Fault{Cause::transport_error, "the transport refused a frame, and a bare chain has no queue"};
}

std::optional<ByteView> Codec::receive() {
  return fed_ ? std::exchange(fed_, std::nullopt) : transport_.receive();
}

// Where there is a cache, a large packet leaves as a batch of its own: only then can its payload be reused,
// and the first piece of a download need not wait for the last.
void Codec::send_batch(ByteView batch, SendOptions options, bool only_small) {
  if (may_be_lost(options.reliability) && state.carries_unreliable) return send_datagrams(batch, options);
  const bool compresses = state.compressed_from != SIZE_MAX;
  if (only_small || batch.size() < large_packet || !(compresses || state.guards_secrets))
    return pass_on(batch, options, Content::small_packets);

  // A packet below the threshold is compressed only together with others.
  const std::size_t apart_from = compresses && options.compressible ? state.compressed_from : 0;
  Content content = Content::small_packets;
  for (ByteView rest = batch; !rest.empty();) {
    const ByteView before = batch.first(batch.size() - rest.size());
    const ByteView packet = take_packet(rest);
    if (packet.size() < large_packet) continue;
    if (!state.workspace->cache.enabled() || packet.size() < apart_from) {
      content = Content::mixed;
      continue;
    }
    if (!before.empty()) pass_on(before, options, content);
    pass_on({before.data() + before.size(), rest.data()}, options, Content::one_large_packet);
    batch = rest;
    content = Content::small_packets;
  }
  if (!batch.empty()) pass_on(batch, options, content);
}

// A frame of several datagrams is lost with any one of them.
void Codec::send_datagrams(ByteView batch, SendOptions options) {
  while (!batch.empty()) {
    std::size_t packets = 0;
    const ByteView part = take_up_to(state.cut_unreliable_bytes, batch, packets);
    state.unreliable_packets = static_cast<std::uint16_t>(std::min<std::size_t>(packets, UINT16_MAX));
    const Content if_large = state.workspace->cache.enabled() ? Content::one_large_packet : Content::mixed;
    pass_on(part, options, packets == 1 && part.size() >= large_packet ? if_large : Content::small_packets);
  }
}

void Codec::pass_on(ByteView batch, SendOptions options, Content content) {
  state.content = content;
  std::size_t packets = 0;
  do {
    first_->send(batch.size() <= state.largest_batch ? std::exchange(batch, {})
                                                     : take_up_to(state.largest_batch, batch, packets),
                 options);
    first_->flush();
  } while (!batch.empty());
}

std::optional<CheckedBatch> Codec::receive_batch() {
  const auto bytes = first_->receive();
  if (!bytes) return std::nullopt;
  try {
    return check_batch(*bytes, state.max_batch, state.max_packets);
  } catch (const Fault& fault) {
    if (state.decompresses || fault.cause() == Cause::too_large || state.format.diagnose == nullptr) throw;
    throw Fault{fault.cause(), fault.what() + state.format.diagnose(*bytes, Layout::plain, state)};
  }
}

CheckedBatch check_batch(ByteView bytes, NamedLimit max_batch, NamedLimit max_packets) {
  if (bytes.size() > max_batch.value) {
    throw Fault{Cause::too_large,
                "a batch of " + std::to_string(bytes.size()) + " bytes exceeds " + max_batch.text()};
  }
  CheckedBatch batch{bytes};
  for (ByteView rest = bytes; !rest.empty();) {
    if (++batch.packets > max_packets.value)
      throw Fault{Cause::too_many_packets, "a batch has more packets than " + max_packets.text()};
    const auto size = read_varint(rest);
    if (!size || *size > rest.size()) {
      throw Fault{Cause::truncated_batch, "the length of packet " + std::to_string(batch.packets) +
                                              " runs past the end of its batch"};
    }
    if (*size == 0)
      throw Fault{Cause::empty_packet, "packet " + std::to_string(batch.packets) + " has no bytes"};
    rest = rest.subspan(*size);
  }
  return batch;
}

}  // namespace tickferry::detail
