#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "support/log.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// Expires a runtime's tickets on time. It has a thread of its own because continuations run where a ticket
/// expires: the control worker must not run them, a loop may be stuck, and CAF's timers can starve.
/// Any thread.
class Timer final : public SiteDriver {
 public:
  Timer(const Clock* clock, std::shared_ptr<Log> log) : clock_{clock}, log_{std::move(log)} {}

  /// `expire` returns when to call it next.
  void start(std::function<TimePoint()> expire);
  void stop();
  /// Runs `task`, which must not throw, on the timer's thread, in call order. False once it is stopped.
  bool post(std::function<void()> task);
  void set_control_worker(std::thread::id worker) noexcept { control_worker_ = worker; }

  void expire_at(TimePoint when) override;
  [[nodiscard]] bool may_run_host_code() const override {
    return control_worker_.load() != std::this_thread::get_id();
  }
  void report(std::string_view problem) override { log_->write(LogLevel::error, problem); }

 private:
  void run(const std::function<TimePoint()>& expire);

  const Clock* clock_;
  std::shared_ptr<Log> log_;
  std::atomic<std::thread::id> control_worker_{};
  std::mutex mutex_;
  std::condition_variable changed_;
  TimePoint due_ = never;
  std::vector<std::function<void()>> tasks_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace tickferry::detail
