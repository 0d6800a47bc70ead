#include "core/compressors.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy.h>

#include <algorithm>
#include <climits>
#include <new>

#include "tickferry/detail/batch.hpp"
#include "tickferry/fault.hpp"

namespace tickferry::detail {
namespace {

char* chars(std::uint8_t* bytes) { return reinterpret_cast<char*>(bytes); }

[[noreturn]] void refuse_size(NamedLimit limit) {
  throw Fault{Cause::too_large, "a batch decompresses to more than " + limit.text()};
}

[[noreturn]] void refuse_data(Compression algorithm) {
  throw Fault{Cause::bad_compressed_data,
              "the " + std::string{to_string(algorithm)} + " data is broken or cut off"};
}

void compress_snappy(ByteView batch, Buffer& out) {
  const std::size_t start = out.size();
  std::size_t size = 0;
  snappy::RawCompress(text_of(batch).data(), batch.size(),
                      chars(out.extend(snappy::MaxCompressedLength(batch.size()))), &size);
  out.set_size(start + size);
}

void compress_lz4(ByteView batch, Buffer& out) {
  if (batch.size() > LZ4_MAX_INPUT_SIZE) throw Fault{Cause::too_large, "a batch is too large for lz4"};
  write_varint(out.extend(varint_size(batch.size())), batch.size());
  const std::size_t start = out.size();
  const int bound = LZ4_compressBound(static_cast<int>(batch.size()));
  const int size =
      LZ4_compress_default(text_of(batch).data(), chars(out.extend(static_cast<std::size_t>(bound))),
                           static_cast<int>(batch.size()), bound);
  out.set_size(start + static_cast<std::size_t>(size));
}

/// Takes the size that snappy and lz4 data declare. A size that so few bytes cannot reach gets no memory.
std::size_t take_declared_size(Compression algorithm, ByteView& data, NamedLimit limit) {
  constexpr std::size_t max_expansion = 255;
  const auto declared = read_varint(data);
  if (declared && *declared > limit.value) refuse_size(limit);
  if (!declared || *declared / max_expansion > data.size()) refuse_data(algorithm);
  return *declared;
}

void decompress_snappy(ByteView data, NamedLimit limit, Buffer& out) {
  ByteView tags = data;
  std::uint8_t* batch = out.reset(take_declared_size(Compression::snappy, tags, limit));
  if (!snappy::RawUncompress(text_of(data).data(), data.size(), chars(batch)))
    refuse_data(Compression::snappy);
}

void decompress_lz4(ByteView data, NamedLimit limit, Buffer& out) {
  const std::size_t size = take_declared_size(Compression::lz4, data, limit);
  if (size > INT_MAX || data.size() > INT_MAX) refuse_data(Compression::lz4);
  const int real_size = LZ4_decompress_safe(text_of(data).data(), chars(out.reset(size)),
                                            static_cast<int>(data.size()), static_cast<int>(size));
  if (real_size != static_cast<int>(size)) refuse_data(Compression::lz4);
}

}  // namespace

void Compressors::Free::operator()(libdeflate_compressor* compressor) const noexcept {
  libdeflate_free_compressor(compressor);
}

void Compressors::Free::operator()(libdeflate_decompressor* decompressor) const noexcept {
  libdeflate_free_decompressor(decompressor);
}

void Compressors::compress(const CompressionOptions& options, ByteView batch, Shortcut shortcut,
                           Buffer& payload) {
  const Compression algorithm = options.algorithm;
  payload.clear();
  if (options.id_byte) *payload.extend(1) = id_of(algorithm);
  if (algorithm == Compression::deflate) deflate(options.level, batch, shortcut, payload);
  if (algorithm == Compression::snappy) compress_snappy(batch, payload);
  if (algorithm == Compression::lz4) compress_lz4(batch, payload);
  if (options.id_byte && options.plain_if_larger && payload.size() > batch.size() + 1)
    write_plain(batch, payload);
}

void Compressors::decompress(Compression algorithm, ByteView data, NamedLimit limit, Buffer& out) {
  if (algorithm == Compression::deflate) inflate(data, limit, out);
  if (algorithm == Compression::snappy) decompress_snappy(data, limit, out);
  if (algorithm == Compression::lz4) decompress_lz4(data, limit, out);
}

void Compressors::deflate(int level, ByteView batch, [[maybe_unused]] Shortcut shortcut, Buffer& out) {
#ifdef TICKFERRY_HAS_ISAL
  if (level == 1 && batch.size() <= INT_MAX) {
    if (shortcut.learned != nullptr) return quick_.compress(batch, *shortcut.learned, out);
    if (shortcut.draft) return quick_.compress(batch, out);
  }
#endif
  auto& deflater = deflaters_.at(static_cast<std::size_t>(level));
  if (!deflater) deflater.reset(libdeflate_alloc_compressor(level));
  if (!deflater) throw std::bad_alloc{};
  const std::size_t start = out.size();
  const std::size_t bound = libdeflate_deflate_compress_bound(deflater.get(), batch.size());
  out.set_size(start + libdeflate_deflate_compress(deflater.get(), batch.data(), batch.size(),
                                                   out.extend(bound), bound));
}

// Deflate declares no size and libdeflate cannot resume, so a guess that is too small is made again, larger.
void Compressors::inflate(ByteView data, NamedLimit limit, Buffer& out) {
  constexpr std::size_t first_guess = std::size_t{64} << 10U;
  constexpr std::size_t growth = 8;
  if (!inflater_) inflater_.reset(libdeflate_alloc_decompressor());
  if (!inflater_) throw std::bad_alloc{};
  for (std::size_t room = std::max({out.capacity(), first_guess, data.size() * growth});; room *= growth) {
    room = std::min(room, limit.value);
    std::size_t size = 0;
    const libdeflate_result result = libdeflate_deflate_decompress(inflater_.get(), data.data(), data.size(),
                                                                   out.reset(room), room, &size);
    if (result == LIBDEFLATE_SUCCESS) return out.set_size(size);
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) refuse_data(Compression::deflate);
    if (room == limit.value) refuse_size(limit);
  }
}

bool has_isal() noexcept {
#ifdef TICKFERRY_HAS_ISAL
  return true;
#else
  return false;
#endif
}

Workspace::Workspace() : compressors{std::make_unique<Compressors>()} {}
Workspace::~Workspace() = default;

bool Workspace::use_idle_time() noexcept {
  return cache.improve([this](const CompressionOptions& options, ByteView batch) {
    compressors->compress(options, batch, {}, compressed);
    return compressed.view();
  });
}

std::string_view to_string(Stage stage) noexcept {
  switch (stage) {
    case Stage::host_peer: return "host peer";
    case Stage::compress: return "compress";
    case Stage::encrypt: return "encrypt";
    case Stage::transport: return "transport";
    case Stage::decrypt: return "decrypt";
    case Stage::decompress: return "decompress";
  }
  return "unknown";
}

}  // namespace tickferry::detail
