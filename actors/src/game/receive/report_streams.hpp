#pragma once
#include <utility>
#include <vector>

#include "loop/report.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {

/// The reports that a game thread has taken from its queue, read in place and in order. Game thread.
class ReportStreams {
 public:
  [[nodiscard]] std::size_t reports() const noexcept { return reports_; }

  /// Empties `streams`.
  void add(std::vector<Buffer>& streams, std::size_t reports);

  /// The report and its payload last until retire().
  const Report& next() {
    if (unread_.empty()) open_next_stream();
    if (unread_.size() > lead + 2 * cache_line_size) prefetch(&unread_[lead], 2 * cache_line_size);
    if (!ahead_.empty()) prefetch_to_write(take_report(ahead_).to);
    --reports_;
    return take_report(unread_);
  }

  /// The stream of the last report, which was a large batch and so had it to itself.
  [[nodiscard]] Buffer take_last() noexcept { return std::move(opened_.back()); }

  /// Lets go of the streams that are read, but for the last report's if that is still in use.
  void retire(bool last_in_use);

  std::vector<Buffer> spent;  // to be reused or freed

 private:
  // A report's place is known only once the one before it is read, so the processor cannot run ahead unaided.
  static constexpr std::size_t lead = 3072;

  void open_next_stream();

  ByteView unread_;  // of the last one opened
  ByteView ahead_;   // its end, from a few reports further on: their recipients are not being fetched yet
  std::size_t reports_ = 0;
  std::vector<Buffer> opened_;
  Fifo<Buffer> waiting_;
};

}  // namespace tickferry::detail
