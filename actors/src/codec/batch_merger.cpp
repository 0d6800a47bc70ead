#include "codec/batch_merger.hpp"

#include <algorithm>
#include <utility>

#include "tickferry/detail/chain_control.hpp"
#include "tickferry/detail/open_batch.hpp"

namespace tickferry::detail {

/// Joins packets, and sends the batch wherever the game thread would have sealed it.
class BatchMerger::Writer {
 public:
  Writer(Chain& chain, std::uint8_t* room, QueueDepth cut) noexcept
      : chain_{chain}, cut_{cut}, begin_{room}, cursor_{room} {}

  void add(ByteView packet, SendOptions options) {
    const std::size_t bytes = framed_size(packet);
    if (options.reliability != reliability_ || packets_ == cut_.items || size() + bytes > cut_.bytes) send();
    reliability_ = options.reliability;
    ++packets_;
    if (!options.compressible) incompressible_ += bytes;
    cursor_ = write_packet(cursor_, packet);
  }

  void send() {
    if (std::exchange(packets_, 0) == 0) return;
    const SendOptions options{reliability_, worth_compressing(size(), std::exchange(incompressible_, 0))};
    ChainControl::send_batch(chain_, {begin_, std::exchange(cursor_, begin_)}, options);
  }

 private:
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(cursor_ - begin_); }

  Chain& chain_;
  const QueueDepth cut_;
  std::uint8_t* const begin_;
  std::uint8_t* cursor_;
  std::size_t packets_ = 0;
  std::size_t incompressible_ = 0;
  Reliability reliability_ = Reliability::reliable_ordered;
};

void BatchMerger::list_entries(const std::uint8_t* log, ByteView runs) {
  entries_.clear();
  for (std::size_t at = 0; at < runs.size(); at += sizeof(LogRun)) {
    const auto run = load_at<LogRun>(&runs[at]);
    if (run.empty()) continue;
    for (std::uint32_t entry = run.first; entry != run.last; entry = load_at<std::uint32_t>(log + entry))
      entries_.push_back(entry);
    entries_.push_back(run.last);
  }
  if (runs.size() > sizeof(LogRun)) std::sort(entries_.begin(), entries_.end());
}

void BatchMerger::send(Chain& chain, ByteView mixed, SendOptions own, QueueDepth cut) {
  constexpr std::size_t keep = std::size_t{4} << 20U;
  const MixedBatchEnd end = end_of(mixed);
  const ByteView runs = mixed.first(mixed.size() - sizeof end).last(end.runs * sizeof(LogRun));
  list_entries(end.log, runs);

  Writer writer{chain, batch_.reset(end.bytes), cut};
  auto next = entries_.cbegin();
  const auto add_logged = [&](std::uint32_t before) {
    for (; next != entries_.cend() && *next < before; ++next) {
      const std::uint8_t* entry = end.log + *next;
      writer.add(packet_at(entry + log_packet_offset), load_at<SendOptions>(entry + log_options_offset));
    }
  };
  for (ByteView rest{mixed.data(), runs.data()}; !rest.empty();) {
    if (rest.front() == 0) {
      add_logged(load_at<std::uint32_t>(&rest[1]));
      rest = rest.subspan(marker_size);
    }
    writer.add(take_packet(rest), own);
  }
  add_logged(UINT32_MAX);
  writer.send();
  batch_.clear_and_trim(keep);
}

}  // namespace tickferry::detail
