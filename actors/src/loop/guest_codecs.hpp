#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "loop/codec_thread.hpp"

namespace tickferry::detail {

/// What a codec needs on a thread that is the host's, and neither a loop nor a game thread. Each is lent for
/// one call, so there are as many as have ever been in use at once. Any thread.
class GuestCodecs {
  struct GiveBack {
    void operator()(CodecThread* thread) const noexcept {
      thread->workspace.trim();
      const std::lock_guard lock{pool->mutex_};
      pool->idle_.push_back(thread);
    }
    GuestCodecs* pool;
  };

 public:
  using Loan = std::unique_ptr<CodecThread, GiveBack>;

  /// `cache_bytes` counts only for a new one.
  [[nodiscard]] Loan borrow(std::size_t cache_bytes) {
    const std::lock_guard lock{mutex_};
    if (idle_.empty()) {
      idle_.reserve(all_.size() + 1);
      idle_.push_back(all_.emplace_back(std::make_unique<CodecThread>()).get());
      idle_.back()->workspace.cache.set_capacity(cache_bytes);
      idle_.back()->workspace.writes_drafts = false;
    }
    Loan loan{idle_.back(), {this}};
    idle_.pop_back();
    return loan;
  }

  /// For observers.
  [[nodiscard]] std::vector<const CodecThread*> all() const {
    std::vector<const CodecThread*> threads;
    const std::lock_guard lock{mutex_};
    threads.reserve(all_.size());
    for (const auto& thread : all_) threads.push_back(thread.get());
    return threads;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<CodecThread>> all_;
  std::vector<CodecThread*> idle_;
};

/// What such threads have sent on one connection, beside its driver. One of them writes at a time.
struct GuestCounters {
  Counter packets;
  Counter batch_bytes;
  Counter wire_bytes;
  Counter nanoseconds;
};

}  // namespace tickferry::detail
