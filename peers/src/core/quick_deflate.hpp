#pragma once
// ISA-L's level 0 writes plain deflate in one pass, with Huffman codes that are chosen beforehand.
// Its level 1 makes codes for each batch, which pays only for a large one.
#include <cstdint>
#include <memory>

#include "tickferry/detail/buffer.hpp"

#ifdef TICKFERRY_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif

namespace tickferry::detail {

#ifdef TICKFERRY_HAS_ISAL

/// The codes that suit one connection's traffic. Never shared: each frame carries them, and so would tell
/// one peer about another's bytes. The codec's thread.
class LearnedCodes {
 public:
  /// Learns from `batch` first, when that is due.
  isal_hufftables* codes_for(ByteView batch);

 private:
  std::unique_ptr<isal_hufftables> codes_;
  std::uint32_t uses_ = 0;
};

/// One thread's state, made on first use.
class QuickDeflate {
 public:
  // Both append to `out`.
  void compress(ByteView batch, LearnedCodes& learned, Buffer& out);
  void compress(ByteView batch, Buffer& out);

 private:
  isal_zstream& own_stream();

  std::unique_ptr<isal_zstream> stream_;
  Buffer tokens_;
};

#else

class LearnedCodes {};

#endif

}  // namespace tickferry::detail
