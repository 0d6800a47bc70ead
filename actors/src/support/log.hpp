#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tickferry/config.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {

/// A runtime's private logger. Any thread.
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
  class Backend;
  std::atomic<LogLevel> level_;
  std::atomic<bool> own_thread_{false};
  std::unique_ptr<Backend> backend_;
};

}  // namespace tickferry::detail
