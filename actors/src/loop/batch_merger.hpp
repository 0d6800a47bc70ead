#pragma once
#include <vector>

#include "loop/mixed_batch.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

class BatchSink {
 public:
  virtual ~BatchSink() = default;
  /// With `from_group`, its large packets are no one player's own.
  virtual void write_batch(ByteView batch, SendOptions options, bool only_small, bool from_group) = 0;
};

/// Turns a mixed batch into the batches that sending each packet to the connection would have made.
/// One for each thread that runs codecs.
class BatchMerger {
 public:
  /// `own` are the options of the connection's own packets. With `guards_secrets`, a batch has one value of
  /// `compressible`, and its large packets are all the connection's own or all its groups'.
  void send(BatchSink& sink, ByteView mixed, SendOptions own, QueueDepth cut, bool guards_secrets);

 private:
  class Writer;

  struct Stretch {
    std::uint32_t begin;  // of the packets not yet taken
    std::uint32_t end;
    SendOptions options;
  };

  void list_stretches(const std::uint8_t* log, ByteView runs);

  std::vector<Stretch> stretches_;  // in call order
  Buffer batch_;
};

}  // namespace tickferry::detail
