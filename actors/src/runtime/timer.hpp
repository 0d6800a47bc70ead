#pragma once
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "support/log.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// While one lives, its thread runs bridge actors, and so leaves a host's callbacks to the timer.
class NoHostCode {
 public:
  NoHostCode() noexcept : before_{std::exchange(allowed_here(), false)} {}
  NoHostCode(const NoHostCode&) = delete;
  NoHostCode& operator=(const NoHostCode&) = delete;
  ~NoHostCode() { allowed_here() = before_; }

  /// The control worker clears it for good.
  static bool& allowed_here() noexcept {
    // Not zero at first: mold 1.10 can mislink a program whose only thread-local data is.
    static thread_local bool allowed = true;
    return allowed;
  }

 private:
  bool before_;
};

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

  void expire_at(TimePoint when) override;
  [[nodiscard]] bool may_run_host_code() const override { return NoHostCode::allowed_here(); }
  void report(std::string_view problem) override { log_->write(LogLevel::error, problem); }

 private:
  void run(const std::function<TimePoint()>& expire);

  const Clock* clock_;
  std::shared_ptr<Log> log_;
  std::mutex mutex_;
  std::condition_variable changed_;
  TimePoint due_ = never;
  std::vector<std::function<void()>> tasks_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace tickferry::detail
