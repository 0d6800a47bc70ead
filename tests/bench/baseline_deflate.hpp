#pragma once
// The baselines' compression, which shares no code with the library's.
#include <libdeflate.h>
#include <zlib.h>

#include <memory>
#include <new>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::bench {

/// libdeflate at level 1 or zlib at level 6, with reused state. One thread.
class BaselineDeflate {
 public:
  explicit BaselineDeflate(bool zlib) : zlib_{zlib} {
    if (!compressor_ || deflateInit2(&stream_, 6, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc{};
  }
  BaselineDeflate(const BaselineDeflate&) = delete;
  BaselineDeflate& operator=(const BaselineDeflate&) = delete;
  ~BaselineDeflate() { deflateEnd(&stream_); }

  /// With its id byte. Valid until the next call.
  ByteView payload_of(ByteView batch) {
    const bool plain = batch.size() < CompressionOptions{}.threshold;
    *out_.reset(1) = plain ? 0xff : 0x00;
    if (!plain) return deflated(batch);
    out_.append(batch);
    return out_.view();
  }

 private:
  ByteView deflated(ByteView batch) {
    const std::size_t room = batch.size() + batch.size() / 8 + 64;
    std::uint8_t* const to = out_.extend(room);
    if (!zlib_) {
      return out_.view().first(
          1 + libdeflate_deflate_compress(compressor_.get(), batch.data(), batch.size(), to, room));
    }
    deflateReset(&stream_);
    stream_.next_in = batch.data();
    stream_.avail_in = static_cast<uInt>(batch.size());
    stream_.next_out = to;
    stream_.avail_out = static_cast<uInt>(room);
    deflate(&stream_, Z_FINISH);
    return out_.view().first(1 + stream_.total_out);
  }

  const bool zlib_;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_{
      libdeflate_alloc_compressor(1), libdeflate_free_compressor};
  z_stream stream_{};
  detail::Buffer out_;
};

}  // namespace tickferry::bench
