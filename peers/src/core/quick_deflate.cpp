#include "core/quick_deflate.hpp"

#ifdef TICKFERRY_HAS_ISAL

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {
namespace {

// ISA-L only reads its input, but does not say so.
std::uint8_t* input_of(ByteView batch) { return const_cast<std::uint8_t*>(batch.data()); }

/// Gives the symbols that were seen less than `often` times one share each, which is never zero. Their counts
/// are mostly chance, and runs of equal lengths make the table in front of each frame a third shorter.
void even_out(std::span<std::uint64_t> counts, std::uint64_t often) {
  constexpr std::uint64_t scale = 16;
  std::uint64_t rare = 0;
  std::uint64_t seen = 1;
  for (const std::uint64_t count : counts) {
    if (count >= often) continue;
    ++rare;
    seen += count;
  }
  for (std::uint64_t& count : counts) count = count < often ? seen * scale / rare + 1 : count * scale;
}

/// What would be larger than stored blocks becomes stored blocks.
std::size_t stored_size(ByteView batch) {
  constexpr std::size_t stored_block_size = 65535;
  constexpr std::size_t stored_block_header = 5;
  return batch.size() + (batch.size() / stored_block_size + 1) * stored_block_header;
}

void deflate_all(isal_zstream& stream, ByteView batch, Buffer& out) {
  const std::size_t bound = stored_size(batch);
  const std::size_t start = out.size();
  stream.next_in = input_of(batch);
  stream.avail_in = static_cast<std::uint32_t>(batch.size());
  stream.next_out = out.extend(bound);
  stream.avail_out = static_cast<std::uint32_t>(bound);
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::runtime_error{"ISA-L could not deflate a batch"};
  out.set_size(start + stream.total_out);
}

}  // namespace

isal_hufftables* LearnedCodes::codes_for(ByteView batch) {
  constexpr std::uint32_t uses_per_lesson = 128;
  constexpr std::size_t longest_lesson = std::size_t{64} << 10U;
  if (!codes_) codes_ = std::make_unique<isal_hufftables>();
  prefetch(codes_.get(), sizeof *codes_);  // or the encoder would wait for each line in turn
  if (uses_++ % uses_per_lesson != 0) return codes_.get();

  isal_huff_histogram histogram{};
  isal_update_histogram(input_of(batch), static_cast<int>(std::min(batch.size(), longest_lesson)),
                        &histogram);
  constexpr std::size_t literals = 256;
  even_out(std::span{histogram.lit_len_histogram}.first(literals), 9);
  even_out(std::span{histogram.lit_len_histogram}.subspan(literals), 2);
  even_out(histogram.dist_histogram, 2);
  isal_create_hufftables(codes_.get(), &histogram);
  return codes_.get();
}

isal_zstream& QuickDeflate::own_stream() {
  if (!stream_) stream_ = std::make_unique<isal_zstream>();
  return *stream_;
}

void QuickDeflate::compress(ByteView batch, LearnedCodes& learned, Buffer& out) {
  // Below this, sending a table of codes takes more bytes than it saves on deflate's fixed ones.
  constexpr std::size_t worth_a_table = 1024;
  isal_zstream& stream = own_stream();
  isal_deflate_stateless_init(&stream);
  if (batch.size() < worth_a_table) {
    isal_deflate_set_hufftables(&stream, nullptr, IGZIP_HUFFTABLE_STATIC);
  } else {
    isal_deflate_set_hufftables(&stream, learned.codes_for(batch), IGZIP_HUFFTABLE_CUSTOM);
  }
  deflate_all(stream, batch, out);
}

// Where ISA-L's level 1 begins with no history, it hashes the stream's address in place of the third byte.
// The frame would then vary from run to run, and tell its peer of that address. So the first byte leaves in a
// stored block, and is the history of the rest.
void QuickDeflate::compress(ByteView batch, Buffer& out) {
  const std::array<std::uint8_t, 6> first_block{0x00, 0x01, 0x00, 0xfe, 0xff, batch.front()};
  out.append(first_block);
  isal_zstream& stream = own_stream();
  isal_deflate_init(&stream);
  stream.level = 1;
  stream.level_buf = tokens_.reset(ISAL_DEF_LVL1_DEFAULT);
  stream.level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream.end_of_stream = 1;
  isal_deflate_set_dict(&stream, input_of(batch), 1);
  stream.next_in = input_of(batch.subspan(1));
  stream.avail_in = static_cast<std::uint32_t>(batch.size() - 1);
  const std::size_t start = out.size();
  while (stream.internal_state.state != ZSTATE_END) {
    stream.avail_out = static_cast<std::uint32_t>(stored_size(batch));
    stream.next_out = out.extend(stream.avail_out);
    if (isal_deflate(&stream) != COMP_OK) throw std::runtime_error{"ISA-L could not deflate a packet"};
    out.set_size(start + stream.total_out);
  }
}

}  // namespace tickferry::detail

#endif
