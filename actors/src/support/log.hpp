#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "support/fifo.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {

/// A runtime's private logger. Any thread. One at a time writes the queued lines, under no lock: one that
/// finds another doing so leaves its line.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  /// Writing never waits for standard error, nor with `own_thread` for `sink`. Past a bounded queue the
  /// oldest lines are dropped, and a line says how many.
  Log(LogLevel level, Sink sink, bool own_thread);
  /// Waits for `sink`, but only briefly for standard error.
  ~Log();

  /// These two are for one thread at a time. The first starts what the log lacks for that level, and may
  /// throw. A log that has been given its own thread keeps it.
  void prepare_for(LogLevel level, bool own_thread);
  void set_level(LogLevel prepared) noexcept { level_ = prepared; }

  [[nodiscard]] bool has_own_thread() const noexcept { return own_thread_; }
  [[nodiscard]] bool wants(LogLevel level) const noexcept { return level >= level_; }
  void write(LogLevel level, std::string_view text) noexcept;

 private:
  struct Line {
    LogLevel level;
    std::string text;
    std::uint64_t stands_for = 1;  // lines, which count as dropped if this one is
  };

  [[nodiscard]] Line make_line(LogLevel level, std::string text) const;
  Line next_line() noexcept;
  bool offer(Line& line) const noexcept;
  bool work_off(std::unique_lock<std::mutex>& lock) noexcept;
  void run() noexcept;

  std::atomic<LogLevel> level_;
  std::atomic<bool> own_thread_{false};
  const Sink sink_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Fifo<Line> lines_;
  std::optional<Line> begun_;  // the writing thread's
  std::uint64_t dropped_ = 0;
  bool writing_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tickferry::detail
