#include "core/compression_peer.hpp"

#include <string>

namespace tickferry::detail {
namespace {

std::size_t smallest_compressed(const CompressionOptions& options) noexcept {
  if (options.algorithm == Compression::off || options.algorithm == Compression::none) return SIZE_MAX;
  if (!options.id_byte) return 0;
  return options.threshold == 0 ? SIZE_MAX : options.threshold;
}

}  // namespace

CompressionPeer::CompressionPeer(CodecState& state) : state_{state} {
  if (!state.format.compressions.empty()) last_.algorithm = state.format.compressions.front();
}

void CompressionPeer::enable(const CompressionOptions& options, Direction direction) {
  if (sets_the_default(options, direction)) last_ = options;
  CompressionOptions effective = options;
  if (!options.id_byte && options.algorithm == Compression::none) effective.algorithm = Compression::off;
  if (direction != Direction::outbound) inbound_ = effective;
  state_.decompresses = inbound_.algorithm != Compression::off;
  if (direction == Direction::inbound) return;
  outbound_ = effective;
  state_.compressed_from = smallest_compressed(effective);
}

void CompressionPeer::send(ByteView batch, SendOptions options) {
  next().send(outbound_.algorithm == Compression::off ? batch : payload_of(batch, options), options);
}

bool CompressionPeer::compresses(ByteView batch, SendOptions options) const noexcept {
  // Without an id byte, nothing could mark the frame as plain.
  return (options.compressible || !outbound_.id_byte) && batch.size() >= state_.compressed_from;
}

// What other connections may be sent too is never compressed with this one's codes.
ByteView CompressionPeer::payload_of(ByteView batch, SendOptions options) {
  Workspace& workspace = *state_.workspace;
  const StageScope stage{workspace, Stage::compress};
  if (!compresses(batch, options)) {
    write_plain(batch, workspace.compressed);
    return workspace.compressed.view();
  }
  if (SharedBatch* shared = workspace.shared;
      shared != nullptr && shared->batch.data() == batch.data() && shared->batch.size() == batch.size()) {
    return compress_once(*shared);  // no peer above has changed it
  }
  // A hit is quicker than a miss, which would tell one player what another was sent.
  if (state_.content == Content::one_large_packet && (!state_.guards_secrets || workspace.from_group))
    return compress_or_recall(batch, workspace.from_group ? Audience::group : Audience::player);
  return compress(batch, {.learned = state_.content == Content::small_packets ? &learned_ : nullptr});
}

ByteView CompressionPeer::compress(ByteView batch, Shortcut shortcut) const {
  Workspace& workspace = *state_.workspace;
  workspace.compressors->compress(outbound_, batch, shortcut, workspace.compressed);
  return workspace.compressed.view();
}

ByteView CompressionPeer::compress_once(SharedBatch& shared) const {
  const std::lock_guard lock{shared.mutex};
  for (const auto& [options, bytes] : shared.payloads) {
    if (compress_alike(options, outbound_)) return bytes.view();
  }
  const ByteView batch = shared.batch.view();
  const ByteView payload = state_.content == Content::one_large_packet
                               ? compress_or_recall(batch, Audience::group)
                               : compress(batch, {});
  shared.payloads.push_back({outbound_, Buffer{payload}});
  return payload;
}

ByteView CompressionPeer::compress_or_recall(ByteView batch, Audience audience) const {
  CompressionCache& cache = state_.workspace->cache;
  const CompressionCache::Key key = CompressionCache::key_of(batch, outbound_);
  if (const auto payload = cache.find(key, audience)) return *payload;
  const bool draft =
      state_.workspace->writes_drafts && audience == Audience::player && CompressionCache::may_improve(key);
  const ByteView payload = compress(batch, {.draft = draft});
  cache.insert(key, payload);
  return payload;
}

Compression CompressionPeer::take_algorithm(ByteView& payload) const {
  if (!inbound_.id_byte) return inbound_.algorithm;
  if (payload.empty()) throw Fault{Cause::truncated_batch, "a frame ends before its compression id"};
  const std::uint8_t id = payload.front();
  payload = payload.subspan(1);
  for (const Compression algorithm : state_.format.compressions) {
    if (id == id_of(algorithm)) return algorithm;
  }
  throw Fault{Cause::unknown_compression, "a frame's compression id is " + hex_of(id) + ", which the " +
                                              std::string{state_.format.name} + " format lacks"};
}

ByteView CompressionPeer::batch_in(ByteView payload) const {
  const Compression algorithm = take_algorithm(payload);
  if (algorithm == Compression::none) return payload;
  Workspace& workspace = *state_.workspace;
  const StageScope stage{workspace, Stage::decompress};
  workspace.compressors->decompress(algorithm, payload, state_.max_batch, workspace.decompressed);
  return workspace.decompressed.view();
}

std::optional<ByteView> CompressionPeer::receive() {
  const auto payload = next().receive();
  if (!payload || !state_.decompresses) return payload;
  try {
    return batch_in(*payload);
  } catch (const Fault& fault) {
    if (state_.format.diagnose == nullptr) throw;
    const Layout expected = inbound_.id_byte ? Layout::with_id : Layout::without_id;
    throw Fault{fault.cause(), fault.what() + state_.format.diagnose(*payload, expected, state_)};
  }
}

}  // namespace tickferry::detail
