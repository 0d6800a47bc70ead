#include "game/receive/report_streams.hpp"

#include <algorithm>
#include <iterator>

namespace tickferry::detail {

void ReportStreams::add(std::vector<Buffer>& streams, std::size_t reports) {
  for (Buffer& stream : streams) waiting_.push(std::move(stream));
  streams.clear();
  reports_ += reports;
}

void ReportStreams::open_next_stream() {
  unread_ = opened_.emplace_back(waiting_.pop()).view();
  prefetch(unread_.data(), std::min(lead, unread_.size()));
  constexpr int recipients_ahead = 10;
  ahead_ = unread_;
  for (int count = 0; count < recipients_ahead && !ahead_.empty(); ++count)
    prefetch_to_write(take_report(ahead_).to);
}

void ReportStreams::retire(bool last_in_use) {
  const auto end = opened_.end() - (last_in_use || !unread_.empty() ? 1 : 0);
  std::move(opened_.begin(), end, std::back_inserter(spent));
  opened_.erase(opened_.begin(), end);
}

}  // namespace tickferry::detail
