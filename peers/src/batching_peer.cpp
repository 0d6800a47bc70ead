#include <stdexcept>
#include <string>

#include "built_in_peers.hpp"

namespace tickferry::detail {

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
  send_batch(batch, {reliability_, worth_compressing(batch.size(), std::exchange(incompressible_, 0))});
}

void BatchingPeer::send_batch(ByteView batch, SendOptions options) {
  next().send(batch, options);
  next().flush();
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
  if (bytes->size() > context_.max_batch.value) {
    throw Fault{Cause::too_large, "a batch of " + std::to_string(bytes->size()) + " bytes exceeds " +
                                      context_.max_batch.text()};
  }
  CheckedBatch batch{*bytes};
  for (ByteView rest = *bytes; !rest.empty();) {
    if (++batch.packets > context_.max_packets.value) {
      throw Fault{Cause::too_many_packets, "a batch has more packets than " + context_.max_packets.text()};
    }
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
