#include "runtime/timer.hpp"

#include <algorithm>
#include <utility>

#include "platform/platform.hpp"

namespace tickferry::detail {

void Timer::start(std::function<TimePoint()> expire) {
  if (!thread_.joinable()) thread_ = std::thread{[this, call = std::move(expire)] { run(call); }};
}

void Timer::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopped_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool Timer::post(std::function<void()> task) {
  const std::lock_guard lock{mutex_};
  if (stopped_) return false;
  tasks_.push_back(std::move(task));
  changed_.notify_one();
  return true;
}

void Timer::expire_at(TimePoint when) {
  const std::lock_guard lock{mutex_};
  if (when >= due_) return;
  due_ = when;
  changed_.notify_one();
}

void Timer::run(const std::function<TimePoint()>& expire) {
  platform::name_this_thread("tf-timer");
  std::unique_lock lock{mutex_};
  while (!stopped_ || !tasks_.empty()) {
    const bool is_due = due_ != never && due_ <= read_clock(clock_);
    if (!tasks_.empty() && (!is_due || stopped_)) {
      auto tasks = std::exchange(tasks_, {});
      lock.unlock();
      for (auto& task : tasks) std::exchange(task, nullptr)();
      lock.lock();
    } else if (due_ == never) {
      changed_.wait(lock);
    } else if (is_due) {
      due_ = never;
      lock.unlock();
      const TimePoint next = expire();
      lock.lock();
      due_ = std::min(due_, next);
    } else if (clock_ != nullptr) {
      changed_.wait_for(lock, foreign_clock_poll);
    } else {
      changed_.wait_until(lock, TimePoint{due_});
    }
  }
}

}  // namespace tickferry::detail
