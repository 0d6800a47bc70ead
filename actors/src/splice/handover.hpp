#pragma once
#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace tickferry::detail {

/// Keeps a host's sends in order while they move from its own worker to the game thread: first the worker's,
/// up to a fence, and then those that the game thread made meanwhile.
class Handover {
 public:
  /// A batch, or with none a flush.
  struct Call {
    std::string batch{};
    bool compressible = true;
    std::function<void()> done{};
  };

  // Any thread.
  /// It overflows if more than `limit` bytes would wait.
  void add(Call call, bool from_worker, std::size_t limit) {
    const std::lock_guard lock{mutex_};
    bytes_ += sizeof call + call.batch.size();
    overflowed_ = overflowed_ || bytes_ > limit;
    if (!overflowed_) (from_worker ? before_fence_ : after_fence_).push_back(std::move(call));
    busy_ = true;
  }
  void pass_fence() {
    const std::lock_guard lock{mutex_};
    --fences_;
  }
  [[nodiscard]] bool busy() const noexcept { return busy_.load(std::memory_order_relaxed); }

  // The game thread.
  /// It may have been passed already.
  void await_fence() {
    const std::lock_guard lock{mutex_};
    ++fences_;
    busy_ = true;
  }
  [[nodiscard]] bool awaits_fence() {
    const std::lock_guard lock{mutex_};
    return fences_ > 0;
  }
  /// The calls that may now be made. False after an overflow.
  bool take(std::vector<Call>& calls) {
    const std::lock_guard lock{mutex_};
    calls = std::exchange(before_fence_, {});
    if (fences_ <= 0) {
      for (Call& call : std::exchange(after_fence_, {})) calls.push_back(std::move(call));
      bytes_ = 0;
      busy_ = false;
    }
    return !overflowed_;
  }

 private:
  std::mutex mutex_;
  std::vector<Call> before_fence_;
  std::vector<Call> after_fence_;
  std::size_t bytes_ = 0;
  int fences_ = 0;
  bool overflowed_ = false;
  std::atomic<bool> busy_{false};
};

}  // namespace tickferry::detail
