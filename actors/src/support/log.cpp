#include "support/log.hpp"

#include <fmt/core.h>
#include <spdlog/pattern_formatter.h>

#include "platform/platform.hpp"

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

Log::Log(LogLevel level, Sink sink, bool own_thread) : level_{level}, sink_{std::move(sink)} {
  prepare_for(level, own_thread);
}

Log::~Log() {
  std::unique_lock lock{mutex_};
  stopping_ = true;
  changed_.notify_one();
  lock.unlock();
  if (own_thread_) thread_.join();
  lock.lock();
  const auto deadline = std::chrono::steady_clock::now() + patience_at_the_end;
  while (!work_off(lock) && std::chrono::steady_clock::now() < deadline)
    platform::sleep_briefly(between_offers);
}

void Log::prepare_for(LogLevel level, bool own_thread) {
  if (level == LogLevel::off || !own_thread || own_thread_) return;
  const std::lock_guard lock{mutex_};
  thread_ = std::thread{[this] { run(); }};
  own_thread_ = true;
}

void Log::write(LogLevel level, std::string_view text) noexcept {
  if (!wants(level)) return;
  std::unique_lock lock{mutex_};
  try {
    lines_.push(make_line(level, printable(text)));
  } catch (const std::bad_alloc&) {
    ++dropped_;
  }
  if (lines_.size() > queued_lines) {
    lines_.pop();
    ++dropped_;
  }
  if (own_thread_) {
    changed_.notify_one();
  } else {
    work_off(lock);
  }
}

Log::Line Log::make_line(LogLevel level, std::string text) const {
  if (sink_) return {level, std::move(text)};
  spdlog::memory_buf_t stamped;
  spdlog::pattern_formatter{}.format({"tickferry", to_spdlog(level), text}, stamped);
  return {level, {stamped.data(), stamped.size()}};
}

// The oldest lines are the ones dropped, so the count stands where they would have.
Log::Line Log::next_line() noexcept {
  if (dropped_ == 0) return lines_.pop();
  try {
    Line count =
        make_line(LogLevel::warning, fmt::format("{} log {} dropped here, because the log was not being read",
                                                 dropped_, dropped_ == 1 ? "line was" : "lines were"));
    count.stands_for = std::exchange(dropped_, 0);
    return count;
  } catch (const std::bad_alloc&) {
    return lines_.pop();
  }
}

// Leaves in the line what has not been taken yet. False if standard error has failed.
bool Log::offer(Line& line) const noexcept {
  if (!sink_) {
    const std::optional<std::size_t> taken = platform::offer_to_standard_error(line.text);
    line.text.erase(0, taken.value_or(0));
    return taken.has_value();
  }
  try {
    sink_(line.level, line.text);
  } catch (...) {  // there is nowhere left to report it
  }
  line.text.clear();
  return true;
}

// False if lines are left, since standard error has no room or another thread is writing.
bool Log::work_off(std::unique_lock<std::mutex>& lock) noexcept {
  if (std::exchange(writing_, true)) return false;
  while (begun_ || !lines_.empty()) {
    if (!begun_) begun_ = next_line();
    lock.unlock();
    const bool lost = !offer(*begun_);
    lock.lock();
    if (!lost && !begun_->text.empty()) break;
    if (lost) dropped_ += begun_->stands_for + std::exchange(lines_, {}).size();
    begun_.reset();
  }
  writing_ = false;
  return !begun_;
}

void Log::run() noexcept {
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

}  // namespace tickferry::detail
