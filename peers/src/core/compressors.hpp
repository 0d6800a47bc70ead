#pragma once
#include <array>
#include <memory>

#include "core/quick_deflate.hpp"
#include "tickferry/codec_options.hpp"
#include "tickferry/detail/codec.hpp"

struct libdeflate_compressor;
struct libdeflate_decompressor;

namespace tickferry::detail {

inline constexpr int max_deflate_level = 12;

/// The byte in front of a payload.
constexpr std::uint8_t id_of(Compression algorithm) noexcept {
  switch (algorithm) {
    case Compression::deflate: return 0x00;
    case Compression::snappy: return 0x01;
    case Compression::lz4: return 0x02;
    default: return 0xff;
  }
}

inline void write_plain(ByteView batch, Buffer& payload) {
  *payload.reset(1) = id_of(Compression::none);
  payload.append(batch);
}

/// Which of ISA-L's quicker ways may stand in for deflate's level 1.
struct Shortcut {
  LearnedCodes* learned = nullptr;  // a connection's, for its small packets
  bool draft = false;               // for a large packet, which is compressed again if it is sent again
};

/// One thread's compression state, made on first use. No history passes from one batch to the next.
class Compressors {
 public:
  /// Replaces `payload` with the batch's, id byte included.
  void compress(const CompressionOptions& options, ByteView batch, Shortcut shortcut, Buffer& payload);
  /// Replaces `out`, which never grows past the limit. Throws Fault.
  void decompress(Compression algorithm, ByteView data, NamedLimit limit, Buffer& out);

 private:
  struct Free {
    void operator()(libdeflate_compressor* compressor) const noexcept;
    void operator()(libdeflate_decompressor* decompressor) const noexcept;
  };

  void deflate(int level, ByteView batch, Shortcut shortcut, Buffer& out);
  void inflate(ByteView data, NamedLimit limit, Buffer& out);

  std::array<std::unique_ptr<libdeflate_compressor, Free>, max_deflate_level + 1> deflaters_;
  std::unique_ptr<libdeflate_decompressor, Free> inflater_;
#ifdef TICKFERRY_HAS_ISAL
  QuickDeflate quick_;
#endif
};

}  // namespace tickferry::detail
