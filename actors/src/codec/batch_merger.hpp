#pragma once
#include <vector>

#include "handoff/counters.hpp"
#include "handoff/mixed_batch.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

/// Turns a mixed batch into the batches that sending each packet to the connection would have made.
/// One for each thread that runs codecs.
class BatchMerger {
 public:
  static MixedBatchEnd end_of(ByteView mixed) noexcept {
    return load_at<MixedBatchEnd>(mixed.last(sizeof(MixedBatchEnd)).data());
  }

  /// `own` are the options of the connection's own packets.
  void send(Chain& chain, ByteView mixed, SendOptions own, QueueDepth cut);

 private:
  class Writer;

  void list_entries(const std::uint8_t* log, ByteView runs);

  std::vector<std::uint32_t> entries_;  // their positions, in call order
  Buffer batch_;
};

}  // namespace tickferry::detail
