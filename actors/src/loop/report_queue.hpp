#pragma once
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "loop/report.hpp"
#include "net/acceptor.hpp"
#include "support/buffer_pool.hpp"
#include "tickferry/drain_site.hpp"

namespace tickferry::detail {

struct ConnectionState;  // only an address here

/// The packet half of a site's drain queue. Any thread; a transport's inlet keeps it alive.
/// It needs no limit of its own: what each connection may put here is limited.
class ReportQueue {
 public:
  struct Contents {
    std::vector<Buffer> streams;
    std::size_t reports = 0;
    std::vector<std::shared_ptr<ConnectionState>> ready;  // they have input to decode there, or room to send
    std::vector<std::shared_ptr<Acceptor>> acceptors;     // peers wait at these
  };

  /// With no site, it only keeps reports.
  ReportQueue(DrainSite* site, const Clock* clock) : site_{site}, clock_{clock} {}

  void push(ReportList list);
  void push_ready(std::shared_ptr<ConnectionState> connection);
  void push_acceptor(std::shared_ptr<Acceptor> acceptor);
  /// Wakes nobody, so the caller may hold a lock. For what the endpoint has arranged to come back for.
  void push_ready_quietly(std::shared_ptr<ConnectionState> connection);
  Buffer spare_stream();
  /// Wakes nobody either.
  void take_over(ReportQueue& held);

  [[nodiscard]] bool filled() const noexcept { return filled_.load() || filled_quietly_.load(); }
  /// For observers: when it was filled, or `never` while it is empty.
  [[nodiscard]] TimePoint filled_since() const noexcept {
    return filled_since_.load(std::memory_order_relaxed);
  }
  /// Swaps the contents with `empty`, and takes back those of the `used` streams that it can use again.
  void take(Contents& empty, std::vector<Buffer>& used);

  void pass_fence();
  [[nodiscard]] std::size_t fences();
  void await_fences(std::size_t count, Duration patience);

  /// When it returns, no thread is inside the site on this queue's behalf, and none will be.
  void detach();

 private:
  void notify_site(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  DrainSite* site_;
  const Clock* clock_;
  std::atomic<TimePoint> filled_since_{never};
  std::size_t notifying_ = 0;
  std::atomic<bool> filled_{false};
  std::atomic<bool> filled_quietly_{false};
  bool stream_ended_ = false;  // the last one takes no more
  Contents contents_;
  BufferPool spare_;
  std::size_t fences_ = 0;
};

}  // namespace tickferry::detail
