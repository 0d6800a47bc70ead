#include "support/log.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>

#include "platform/platform.hpp"
#include "support/fifo.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {
namespace {

// Both enums run from debug to error in the same order.
spdlog::level::level_enum to_spdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

constexpr std::size_t queued_lines = 1024;

/// Calls the host on one thread at a time, and under no lock: a thread that finds it busy leaves its line.
class HostSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit HostSink(Log::Sink host) : sink_{std::move(host)} {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    std::unique_lock lock{lines_mutex_};
    if (lines_.size() == queued_lines) lines_.pop();
    lines_.push({static_cast<LogLevel>(message.level - spdlog::level::debug),
                 {message.payload.data(), message.payload.size()}});
    if (std::exchange(writing_, true)) return;
    while (!lines_.empty()) {
      const auto [level, text] = lines_.pop();
      lock.unlock();
      try {
        sink_(level, text);
      } catch (...) {  // spdlog would rethrow it on its own thread, and there is nowhere left to report it
      }
      lock.lock();
    }
    writing_ = false;
  }
  void flush_() override {}

  Log::Sink sink_;
  std::mutex lines_mutex_;
  Fifo<std::pair<LogLevel, std::string>> lines_;
  bool writing_ = false;
};

}  // namespace

std::string printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty()) {
    const Character character = take_character(text);
    const std::string_view shown = character.is_printable() ? character.bytes : "?";
    if (result.size() + shown.size() > max_bytes) break;
    result += shown;
  }
  return result;
}

struct Log::Backend {
  spdlog::sink_ptr target;
  std::shared_ptr<spdlog::logger> direct;
  std::shared_ptr<spdlog::logger> queued;                // set before `own_thread_`
  std::shared_ptr<spdlog::details::thread_pool> thread;  // last, so that it is joined before the sink goes
};

Log::Log(LogLevel level, Sink sink, bool own_thread) : level_{level}, backend_{std::make_unique<Backend>()} {
  backend_->target = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  if (sink) backend_->target = std::make_shared<HostSink>(std::move(sink));
  backend_->direct = std::make_shared<spdlog::logger>("tickferry", backend_->target);
  backend_->direct->set_level(spdlog::level::debug);
  prepare_for(level, own_thread);
}

void Log::prepare_for(LogLevel level, bool own_thread) {
  if (level == LogLevel::off || !own_thread || own_thread_) return;
  backend_->thread = std::make_shared<spdlog::details::thread_pool>(
      queued_lines, 1, [] { platform::name_this_thread("tf-log"); });
  backend_->queued = std::make_shared<spdlog::async_logger>("tickferry", backend_->target, backend_->thread,
                                                            spdlog::async_overflow_policy::overrun_oldest);
  backend_->queued->set_level(spdlog::level::debug);
  own_thread_ = true;
}

Log::~Log() = default;

void Log::write(LogLevel level, std::string_view text) noexcept {
  if (!wants(level)) return;
  (own_thread_ ? backend_->queued : backend_->direct)
      ->log(to_spdlog(level), spdlog::string_view_t{printable(text)});
}

}  // namespace tickferry::detail
