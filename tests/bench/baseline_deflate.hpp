#pragma once
// The baselines' compression, which shares no code with the library's.
#include <libdeflate.h>

#include <memory>
#include <new>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::bench {

/// libdeflate, with reused state. One thread.
class BaselineDeflate {
 public:
  explicit BaselineDeflate(int level)
      : compressor_{libdeflate_alloc_compressor(level), libdeflate_free_compressor} {
    if (!compressor_) throw std::bad_alloc{};
  }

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
    return out_.view().first(
        1 + libdeflate_deflate_compress(compressor_.get(), batch.data(), batch.size(), to, room));
  }

  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
  detail::Buffer out_;
};

}  // namespace tickferry::bench
