#include "support/log.hpp"

#include <fmt/core.h>
#include <spdlog/pattern_formatter.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "platform/platform.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {
namespace {

// Both enums run from debug to error in the same order.
spdlog::level::level_enum to_spdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

constexpr std::size_t queued_lines = 1024;
constexpr std::chrono::milliseconds between_offers{10};
constexpr std::chrono::milliseconds patience_at_the_end{500};

}  // namespace

/// The queue of lines. One thread at a time writes them, under no lock: one that finds it busy leaves its
/// line.
class Log::Backend {
 public:
  explicit Backend(Sink sink) : sink_{std::move(sink)} {}

  ~Backend() {
    std::unique_lock lock{mutex_};
    stopping_ = true;
    changed_.notify_one();
    if (has_thread_) {
      lock.unlock();
      thread_.join();
      lock.lock();
    }
    const auto deadline = std::chrono::steady_clock::now() + patience_at_the_end;
    while (!work_off(lock) && std::chrono::steady_clock::now() < deadline)
      platform::sleep_briefly(between_offers);
  }

  void start_thread() {
    const std::lock_guard lock{mutex_};
    thread_ = std::thread{[this] { run(); }};
    has_thread_ = true;
  }

  void add(LogLevel level, std::string_view text) noexcept {
    std::unique_lock lock{mutex_};
    try {
      lines_.push(make_line(level, printable(text), 1));
    } catch (const std::bad_alloc&) {
      ++dropped_;
    }
    if (lines_.size() > queued_lines) {
      lines_.pop();
      ++dropped_;
    }
    if (has_thread_) {
      changed_.notify_one();
    } else {
      work_off(lock);
    }
  }

 private:
  struct Line {
    LogLevel level;
    std::string text;
    std::uint64_t stands_for;  // lines, which count as dropped if this one is
  };
  enum class Fate : std::uint8_t { written, waits, lost };

  Line make_line(LogLevel level, std::string text, std::uint64_t stands_for) {
    if (sink_) return {level, std::move(text), stands_for};
    spdlog::memory_buf_t stamped;
    formatter_.format({"tickferry", to_spdlog(level), text}, stamped);
    return {level, {stamped.data(), stamped.size()}, stands_for};
  }

  void run() noexcept {
    platform::name_this_thread("tf-log");
    for (std::unique_lock lock{mutex_};;) {
      const bool done = work_off(lock);
      if (stopping_) return;
      if (done) {
        changed_.wait(lock);
      } else {
        changed_.wait_for(lock, between_offers, [this] { return stopping_; });
      }
    }
  }

  /// False if lines are left, since standard error has no room or another thread is writing.
  bool work_off(std::unique_lock<std::mutex>& lock) noexcept {
    if (std::exchange(writing_, true)) return false;
    while (begun_ || !lines_.empty()) {
      if (!begun_) begun_ = next_line();
      lock.unlock();
      const Fate fate = write(*begun_);
      lock.lock();
      if (fate == Fate::waits) break;
      if (fate == Fate::lost) dropped_ += begun_->stands_for + std::exchange(lines_, {}).size();
      begun_.reset();
    }
    writing_ = false;
    return !begun_;
  }

  // The oldest lines are the ones dropped, so the count stands where they would have.
  Line next_line() noexcept {
    if (dropped_ == 0) return lines_.pop();
    try {
      Line count = make_line(LogLevel::warning,
                             fmt::format("{} log {} dropped here, because the log was not being read",
                                         dropped_, dropped_ == 1 ? "line was" : "lines were"),
                             dropped_);
      dropped_ = 0;
      return count;
    } catch (const std::bad_alloc&) {
      return lines_.pop();
    }
  }

  Fate write(Line& line) const noexcept {
    if (sink_) {
      try {
        sink_(line.level, line.text);
      } catch (...) {  // there is nowhere left to report it
      }
      return Fate::written;
    }
    const std::optional<std::size_t> taken = platform::offer_to_standard_error(line.text);
    if (!taken) return Fate::lost;
    return line.text.erase(0, *taken).empty() ? Fate::written : Fate::waits;
  }

  const Sink sink_;
  std::mutex mutex_;
  std::condition_variable changed_;
  spdlog::pattern_formatter formatter_;
  Fifo<Line> lines_;
  std::optional<Line> begun_;  // the writing thread's
  std::uint64_t dropped_ = 0;
  bool has_thread_ = false;
  bool writing_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

Log::Log(LogLevel level, Sink sink, bool own_thread)
    : level_{level}, backend_{std::make_unique<Backend>(std::move(sink))} {
  prepare_for(level, own_thread);
}

void Log::prepare_for(LogLevel level, bool own_thread) {
  if (level == LogLevel::off || !own_thread || own_thread_) return;
  backend_->start_thread();
  own_thread_ = true;
}

Log::~Log() = default;

void Log::write(LogLevel level, std::string_view text) noexcept {
  if (wants(level)) backend_->add(level, text);
}

}  // namespace tickferry::detail
