#include "loop/report_queue.hpp"

#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

// Short lists are joined here, off the game thread, so that it reads its packets from one run of memory.
void ReportQueue::push(ReportList list) {
  constexpr std::size_t join_below = std::size_t{16} << 10U;
  std::unique_lock lock{mutex_};
  if (list.reports == 0) return spare_.offer(list.stream);
  auto& streams = contents_.streams;
  if (!streams.empty() && list.stream.size() < join_below && streams.back().size() < full_stream &&
      !list.ends_stream && !stream_ended_) {
    streams.back().append(list.stream.view());
    spare_.offer(list.stream);
  } else {
    streams.push_back(std::move(list.stream));
    stream_ended_ = list.ends_stream;
  }
  contents_.reports += list.reports;
  notify_site(lock);
}

void ReportQueue::take_over(ReportQueue& held) {
  if (held.contents_.reports == 0) return;
  const std::lock_guard lock{mutex_};
  for (Buffer& stream : held.contents_.streams) contents_.streams.push_back(std::move(stream));
  contents_.reports += held.contents_.reports;
  stream_ended_ = filled_quietly_ = true;
}

void ReportQueue::push_ready(std::shared_ptr<ConnectionState> connection) {
  std::unique_lock lock{mutex_};
  if (site_ == nullptr) return;
  contents_.ready.push_back(std::move(connection));
  notify_site(lock);
}

void ReportQueue::push_acceptor(std::shared_ptr<Acceptor> acceptor) {
  std::unique_lock lock{mutex_};
  if (site_ == nullptr) return;
  contents_.acceptors.push_back(std::move(acceptor));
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

void ReportQueue::pass_fence() {
  const std::lock_guard lock{mutex_};
  ++fences_;
  changed_.notify_all();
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
  std::unique_lock lock{mutex_};
  site_ = nullptr;
  std::swap(last, contents_);
  changed_.wait(lock, [&] { return notifying_ == 0; });
}

}  // namespace tickferry::detail
