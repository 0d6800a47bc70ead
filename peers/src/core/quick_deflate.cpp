#include "core/quick_deflate.hpp"

#ifdef TICKFERRY_HAS_ISAL

#include <algorithm>
#include <stdexcept>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {
namespace {

// ISA-L only reads its input, but does not say so.
std::uint8_t* input_of(ByteView batch) { return const_cast<std::uint8_t*>(batch.data()); }

}  // namespace

isal_hufftables* LearnedCodes::codes_for(ByteView batch) {
  constexpr std::uint32_t uses_per_lesson = 128;
  constexpr std::size_t longest_lesson = std::size_t{64} << 10U;
  if (!codes_) codes_ = std::make_unique<isal_hufftables>();
  prefetch(codes_.get(), sizeof *codes_);  // or the encoder would wait for each line in turn
  if (uses_++ % uses_per_lesson != 0) return codes_.get();

  // Counts start at one, so that a symbol which this batch lacks does not get the longest code.
  isal_huff_histogram histogram{};
  std::fill(std::begin(histogram.lit_len_histogram), std::end(histogram.lit_len_histogram), 1);
  std::fill(std::begin(histogram.dist_histogram), std::end(histogram.dist_histogram), 1);
  isal_update_histogram(input_of(batch), static_cast<int>(std::min(batch.size(), longest_lesson)),
                        &histogram);
  isal_create_hufftables(codes_.get(), &histogram);
  return codes_.get();
}

void QuickDeflate::compress(ByteView batch, LearnedCodes& learned, Buffer& out) {
  // Below this, sending a table of codes takes more bytes than it saves on deflate's fixed ones.
  constexpr std::size_t worth_a_table = 1024;
  constexpr std::size_t stored_block_size = 65535;
  constexpr std::size_t stored_block_header = 5;
  if (!stream_) stream_ = std::make_unique<isal_zstream>();
  isal_zstream& stream = *stream_;
  isal_deflate_stateless_init(&stream);
  if (batch.size() < worth_a_table) {
    isal_deflate_set_hufftables(&stream, nullptr, IGZIP_HUFFTABLE_STATIC);
  } else {
    isal_deflate_set_hufftables(&stream, learned.codes_for(batch), IGZIP_HUFFTABLE_CUSTOM);
  }

  // What would be larger than stored blocks becomes stored blocks.
  const std::size_t bound = batch.size() + (batch.size() / stored_block_size + 1) * stored_block_header;
  const std::size_t start = out.size();
  stream.next_in = input_of(batch);
  stream.avail_in = static_cast<std::uint32_t>(batch.size());
  stream.next_out = out.extend(bound);
  stream.avail_out = static_cast<std::uint32_t>(bound);
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::runtime_error{"ISA-L could not deflate a batch"};
  out.set_size(start + stream.total_out);
}

}  // namespace tickferry::detail

#endif
