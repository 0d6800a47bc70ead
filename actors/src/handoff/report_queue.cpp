#include "handoff/report_queue.hpp"

#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

// Short lists are joined here, off the game thread, so that it reads its packets from one run of memory.
void ReportQueue::push(ReportList list) {
  constexpr std::size_t join_below = std::size_t{16} << 10U;
  std::unique_lock lock{mutex_};
  const std::vector<Diversion> completed = diversions_.empty() ? std::vector<Diversion>{} : sift(list);
  auto& streams = contents_.streams;
  if (!streams.empty() && list.stream.size() < join_below && streams.back().size() < full_stream &&
      !list.is_large_batch && !last_is_large_batch_) {
    streams.back().append(list.stream.view());
    spare_.offer(list.stream);
  } else if (!list.stream.empty()) {
    streams.push_back(std::move(list.stream));
    last_is_large_batch_ = list.is_large_batch;
  }
  contents_.reports += list.reports;
  fences_ += list.fences;
  if (!list.empty()) notify_site(lock);
  if (list.fences != 0) changed_.notify_all();
  lock.unlock();
  for (const Diversion& diversion : completed) diversion.transit->add_diverted(diversion.stream.view());
}

std::vector<ReportQueue::Diversion> ReportQueue::sift(ReportList& list) {
  std::vector<Diversion> completed;
  const Buffer all = std::move(list.stream);
  for (ByteView rest = all.view(); !rest.empty();) {
    const Report& report = take_report(rest);
    const auto diversion = diversions_.find(report.to);
    append_report(diversion == diversions_.end() ? list.stream : diversion->second.stream, report,
                  report.payload());
    if (diversion == diversions_.end()) continue;
    --list.reports;
    if (std::holds_alternative<Departed>(report.event))
      completed.push_back(std::move(diversions_.extract(diversion).mapped()));
  }
  return completed;
}

void ReportQueue::divert(const Recipient& recipient, std::shared_ptr<Transit> transit) {
  const std::lock_guard lock{mutex_};
  diversions_.emplace(&recipient, Diversion{std::move(transit)});
}

void ReportQueue::stop_diverting(const Recipient& recipient) {
  const std::lock_guard lock{mutex_};
  diversions_.erase(&recipient);
}

void ReportQueue::push_ready(std::shared_ptr<ConnectionState> connection) {
  std::unique_lock lock{mutex_};
  if (site_ == nullptr) return;
  contents_.ready.push_back(std::move(connection));
  notify_site(lock);
}

void ReportQueue::push_ready_quietly(std::shared_ptr<ConnectionState> connection) {
  const std::lock_guard lock{mutex_};
  if (site_ == nullptr) return;
  contents_.ready.push_back(std::move(connection));
  filled_quietly_ = true;
}

Buffer ReportQueue::spare_stream() {
  const std::lock_guard lock{mutex_};
  return spare_.take();
}

// The site is notified outside the lock, because that may call the host's wake callback.
void ReportQueue::notify_site(std::unique_lock<std::mutex>& lock) {
  if (filled_.exchange(true) || site_ == nullptr) return;
  filled_since_.store(read_clock(clock_), std::memory_order_relaxed);
  DrainSite& site = *site_;
  ++notifying_;
  lock.unlock();
  SiteControl::notify(site);
  lock.lock();
  if (--notifying_ == 0) changed_.notify_all();
}

void ReportQueue::take(Contents& empty, std::vector<Buffer>& used) {
  const std::lock_guard lock{mutex_};
  std::swap(empty, contents_);
  filled_ = false;
  filled_quietly_.store(false, std::memory_order_relaxed);
  filled_since_.store(never, std::memory_order_relaxed);
  for (Buffer& stream : used) spare_.offer(stream);
}

std::size_t ReportQueue::fences() {
  const std::lock_guard lock{mutex_};
  return fences_;
}

void ReportQueue::await_fences(std::size_t count, Duration patience) {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, after(read_clock(nullptr), patience),
                      [&] { return fences_ >= count && notifying_ == 0; });
}

void ReportQueue::detach() {
  Contents last;
  decltype(diversions_) diversions;
  std::unique_lock lock{mutex_};
  site_ = nullptr;
  std::swap(last, contents_);
  std::swap(diversions, diversions_);
  changed_.wait(lock, [&] { return notifying_ == 0; });
}

}  // namespace tickferry::detail
