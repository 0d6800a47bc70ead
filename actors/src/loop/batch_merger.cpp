#include "loop/batch_merger.hpp"

#include <algorithm>
#include <utility>

#include "tickferry/detail/open_batch.hpp"

namespace tickferry::detail {

/// Joins packets, and sends the batch wherever the game thread would have sealed it.
class BatchMerger::Writer {
 public:
  Writer(BatchSink& sink, Buffer& batch, QueueDepth amount, QueueDepth cut, bool guards_secrets) noexcept
      : sink_{sink},
        batch_{batch},
        cut_{cut},
        must_cut_{amount.exceeds(cut)},
        guards_secrets_{guards_secrets} {}

  void add(ByteView packets, SendOptions options, bool from_group) {
    if (!share_batch(options, options_, guards_secrets_)) send();
    if (guards_secrets_ && packets.size() >= large_packet && from_group != from_group_) {
      if (!only_small_) send();
      from_group_ = from_group;
    }
    options_ = options;
    if (!must_cut_) return append(packets, options);
    while (!packets.empty()) {
      const ByteView packet = take_framed(packets);
      if (counted_ == cut_.items || batch_.size() + packet.size() > cut_.bytes) send();
      append(packet, options);
      ++counted_;
    }
  }

  void send() {
    if (batch_.empty()) return;
    options_.compressible = worth_compressing(batch_.size(), std::exchange(incompressible_, 0));
    sink_.write_batch(batch_.view(), options_, std::exchange(only_small_, true), from_group_);
    batch_.clear();
    counted_ = 0;
  }

 private:
  void append(ByteView packets, SendOptions options) {
    batch_.append(packets);
    if (!options.compressible) incompressible_ += packets.size();
    if (packets.size() >= large_packet) only_small_ = false;
  }

  BatchSink& sink_;
  Buffer& batch_;
  const QueueDepth cut_;
  const bool must_cut_;
  const bool guards_secrets_;
  bool from_group_ = false;
  std::size_t counted_ = 0;
  std::size_t incompressible_ = 0;
  SendOptions options_;
  bool only_small_ = true;
};

void BatchMerger::list_stretches(const std::uint8_t* log, ByteView runs) {
  stretches_.clear();
  const auto add = [&](std::uint32_t stretch, std::uint32_t end) {
    stretches_.push_back({stretch + std::uint32_t{stretch_header_size}, end,
                          load_at<SendOptions>(log + stretch + sizeof(StretchLink))});
  };
  for (std::size_t at = 0; at < runs.size(); at += sizeof(LogRun)) {
    const auto run = load_at<LogRun>(&runs[at]);
    for (std::uint32_t stretch = run.first; stretch != run.last;) {
      const auto link = load_at<StretchLink>(log + stretch);
      add(std::exchange(stretch, link.next), link.end);
    }
    add(run.last, run.end);
  }
  std::sort(stretches_.begin(), stretches_.end(),
            [](const Stretch& left, const Stretch& right) { return left.begin < right.begin; });
}

void BatchMerger::send(BatchSink& sink, ByteView mixed, SendOptions own, QueueDepth cut,
                       bool guards_secrets) {
  constexpr std::size_t keep = std::size_t{4} << 20U;
  const MixedBatchEnd end = end_of_mixed(mixed);
  const ByteView runs = mixed.first(mixed.size() - sizeof end).last(end.runs * sizeof(LogRun));
  list_stretches(end.log, runs);

  batch_.clear_and_trim(keep);
  Writer writer{sink, batch_, end.amount, cut, guards_secrets};
  auto next = stretches_.begin();
  const auto add_logged = [&](std::uint32_t before) {
    while (next != stretches_.end() && next->begin < before) {
      const std::uint32_t until = std::min(next->end, before);
      writer.add({end.log + std::exchange(next->begin, until), end.log + until}, next->options, true);
      if (until == next->end) ++next;
    }
  };
  for (ByteView rest{mixed.data(), runs.data()}; !rest.empty();) {
    if (rest.front() == 0) {
      add_logged(load_at<std::uint32_t>(&rest[1]));
      rest = rest.subspan(marker_size);
    }
    writer.add(take_framed(rest), own, false);
  }
  add_logged(UINT32_MAX);
  writer.send();
}

}  // namespace tickferry::detail
