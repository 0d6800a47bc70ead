#include <algorithm>
#include <stdexcept>
#include <string>

#include "built_in_peers.hpp"
#include "compressors.hpp"

namespace tickferry::detail {
namespace {

constexpr std::uint8_t id_of(Compression algorithm) noexcept {
  switch (algorithm) {
    case Compression::deflate: return 0x00;
    case Compression::snappy: return 0x01;
    case Compression::lz4: return 0x02;
    default: return 0xff;
  }
}

void write_plain(ByteView batch, Buffer& payload) {
  payload.clear();
  *payload.extend(1) = id_of(Compression::none);
  payload.append(batch);
}

}  // namespace

void check_supported(Format format, const CompressionOptions& options) {
  if (!supports(format, options.algorithm)) {
    throw std::invalid_argument{"the " + std::string{to_string(format)} + " format has no compression " +
                                std::string{to_string(options.algorithm)}};
  }
  if (!options.id_byte && format == Format::native) {
    throw std::invalid_argument{"the native format always has an id byte"};
  }
  if (options.level < 1 || options.level > max_deflate_level) {
    throw std::invalid_argument{"a compression level is 1 to 12"};
  }
}

void CompressionPeer::enable(const CompressionOptions& options, Direction direction) {
  CompressionOptions effective = options;
  if (!options.id_byte && options.algorithm == Compression::none) effective.algorithm = Compression::off;
  if (direction != Direction::inbound) outbound_ = effective;
  if (direction != Direction::outbound) inbound_ = effective;
}

void CompressionPeer::send(ByteView batch, SendOptions options) {
  next().send(outbound_.algorithm == Compression::off ? batch : payload_of(batch, options), options);
}

bool CompressionPeer::compresses(ByteView batch, SendOptions options) const noexcept {
  if (!outbound_.id_byte) return true;  // nothing could mark the frame as plain
  return options.compressible && outbound_.algorithm != Compression::none && outbound_.threshold != 0 &&
         batch.size() >= outbound_.threshold;
}

ByteView CompressionPeer::payload_of(ByteView batch, SendOptions options) const {
  Workspace& workspace = *context_.workspace;
  const StageScope stage{workspace, Stage::compress};
  SharedBatch* shared = workspace.shared;
  if (!compresses(batch, options)) {
    write_plain(batch, workspace.compressed);
  } else if (shared != nullptr && shared->batch.data() == batch.data() &&
             shared->batch.size() == batch.size()) {
    return compress_once(*shared);  // no peer above has changed it
  } else {
    compress(batch, workspace.compressed);
  }
  return workspace.compressed.view();
}

void CompressionPeer::compress(ByteView batch, Buffer& payload) const {
  payload.clear();
  if (outbound_.id_byte) *payload.extend(1) = id_of(outbound_.algorithm);
  context_.workspace->compressors->compress(outbound_.algorithm, outbound_.level, batch, payload);
  if (outbound_.id_byte && outbound_.plain_if_larger && payload.size() > batch.size() + 1)
    write_plain(batch, payload);
}

ByteView CompressionPeer::compress_once(SharedBatch& shared) const {
  const std::lock_guard lock{shared.mutex};
  for (const auto& [options, bytes] : shared.payloads) {
    if (options.algorithm == outbound_.algorithm && options.level == outbound_.level &&
        options.id_byte == outbound_.id_byte && options.plain_if_larger == outbound_.plain_if_larger) {
      return bytes.view();
    }
  }
  Buffer& payload = context_.workspace->compressed;
  compress(shared.batch.view(), payload);
  shared.payloads.push_back({outbound_, payload});
  return payload.view();
}

Compression CompressionPeer::take_algorithm(ByteView& payload) const {
  if (!inbound_.id_byte) return inbound_.algorithm;
  if (payload.empty()) throw Fault{Cause::truncated_batch, "a frame ends before its compression id"};
  const std::uint8_t id = payload.front();
  payload = payload.subspan(1);
  for (const Compression algorithm :
       {Compression::none, Compression::deflate, Compression::snappy, Compression::lz4}) {
    if (id == id_of(algorithm) && supports(context_.format, algorithm)) return algorithm;
  }
  throw Fault{Cause::unknown_compression, "a frame's compression id is not one of the " +
                                              std::string{to_string(context_.format)} + " format"};
}

std::optional<ByteView> CompressionPeer::receive() {
  auto payload = next().receive();
  if (!payload || inbound_.algorithm == Compression::off) return payload;
  const Compression algorithm = take_algorithm(*payload);
  if (algorithm == Compression::none) return payload;
  Workspace& workspace = *context_.workspace;
  const StageScope stage{workspace, Stage::decompress};
  workspace.compressors->decompress(algorithm, *payload, context_.max_batch, workspace.decompressed);
  return workspace.decompressed.view();
}

}  // namespace tickferry::detail
