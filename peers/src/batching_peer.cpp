#include <stdexcept>
#include <string>
#include <utility>

#include "built_in_peers.hpp"
#include "diagnosis.hpp"

namespace tickferry::detail {
namespace {

/// Takes as many packets off `batch` as one frame's pieces hold beside an id byte, and at least one.
ByteView take_frameful(ByteView& batch, std::size_t piece_size) {
  const auto fits = [&](std::size_t size) { return size / PiecePeer::max_pieces < piece_size; };
  if (fits(batch.size())) return std::exchange(batch, {});
  const std::uint8_t* const begin = batch.data();
  std::size_t size = take_framed(batch).size();
  for (ByteView rest = batch; !rest.empty() && fits(size += take_framed(rest).size());) batch = rest;
  return {begin, batch.data()};
}

}  // namespace

void BatchingPeer::send(ByteView packet, SendOptions options) {
  if (packet.empty()) throw std::invalid_argument{"a packet has at least one byte"};
  if (options.reliability != reliability_) flush();
  reliability_ = options.reliability;
  write_packet(open_.extend(framed_size(packet)), packet);
  if (!options.compressible) incompressible_ += framed_size(packet);
}

void BatchingPeer::flush() {
  if (open_.empty()) return;
  const ByteView batch = open_.view();
  open_.clear();
  send_batch(batch, {reliability_, worth_compressing(batch.size(), std::exchange(incompressible_, 0))},
             false);
}

// Where there is a cache, a large packet leaves as a batch of its own: only then can its payload be reused.
void BatchingPeer::send_batch(ByteView batch, SendOptions options, bool only_small) {
  const bool compressed = options.compressible && batch.size() >= context_.compressed_from;
  if (only_small || !compressed || batch.size() < large_packet)
    return pass_on(batch, options, Content::small_packets);

  Content content = Content::small_packets;
  for (ByteView rest = batch; !rest.empty();) {
    const ByteView before = batch.first(batch.size() - rest.size());
    const ByteView packet = take_packet(rest);
    if (packet.size() < large_packet) continue;
    if (!context_.workspace->cache.enabled() || packet.size() < context_.compressed_from) {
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

void BatchingPeer::pass_on(ByteView batch, SendOptions options, Content content) {
  context_.content = content;
  do {
    next().send(
        context_.piece_size == 0 ? std::exchange(batch, {}) : take_frameful(batch, context_.piece_size),
        options);
    next().flush();
  } while (!batch.empty());
}

std::optional<ByteView> BatchingPeer::receive() {
  while (unread_.empty()) {
    const auto batch = receive_batch();
    if (!batch) return std::nullopt;
    unread_ = batch->bytes;
  }
  return take_packet(unread_);
}

std::optional<CheckedBatch> BatchingPeer::receive_batch() {
  const auto bytes = next().receive();
  if (!bytes) return std::nullopt;
  try {
    return check_batch(*bytes, context_.max_batch, context_.max_packets);
  } catch (const Fault& fault) {
    if (context_.decompresses || fault.cause() == Cause::too_large) throw;
    throw Fault{fault.cause(), fault.what() + diagnose_payload(*bytes, Layout::plain, context_)};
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
