#include "log.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>

#include "platform.hpp"

namespace tickferry::detail {
namespace {

/// The length of the printable character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t index) -> unsigned {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
  };
  const unsigned lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  unsigned code = lead & (0x7fU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    if ((byte(index) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte(index) & 0x3fU);
  }
  const unsigned lowest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < lowest || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

// Both enums run from debug to error in the same order.
spdlog::level::level_enum to_spdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

class HostSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit HostSink(Log::Sink host) : sink_{std::move(host)} {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    try {
      sink_(static_cast<LogLevel>(message.level - spdlog::level::debug),
            {message.payload.data(), message.payload.size()});
    } catch (...) {  // spdlog would rethrow it on its own thread, and there is nowhere left to report it
    }
  }
  void flush_() override {}

  Log::Sink sink_;
};

}  // namespace

std::string printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const std::string_view character = length != 0 ? text.substr(0, length) : "?";
    if (result.size() + character.size() > max_bytes) break;
    result += character;
    text.remove_prefix(character.size());
  }
  return result;
}

struct Log::Backend {
  std::shared_ptr<spdlog::logger> logger;
  std::shared_ptr<spdlog::details::thread_pool> thread;  // last, so that it is joined before the sink goes
};

Log::Log(LogLevel level, Sink sink, bool own_thread) : level_{level}, backend_{std::make_unique<Backend>()} {
  constexpr std::size_t queued_lines = 1024;
  if (level == LogLevel::off) return;
  spdlog::sink_ptr target = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  if (sink) target = std::make_shared<HostSink>(std::move(sink));
  if (own_thread) {
    backend_->thread = std::make_shared<spdlog::details::thread_pool>(
        queued_lines, 1, [] { platform::name_this_thread("tf-log"); });
    backend_->logger = std::make_shared<spdlog::async_logger>(
        "tickferry", std::move(target), backend_->thread, spdlog::async_overflow_policy::overrun_oldest);
  } else {
    backend_->logger = std::make_shared<spdlog::logger>("tickferry", std::move(target));
  }
  backend_->logger->set_level(to_spdlog(level));
}

Log::~Log() = default;

void Log::write(LogLevel level, std::string_view text) noexcept {
  if (wants(level)) backend_->logger->log(to_spdlog(level), spdlog::string_view_t{printable(text)});
}

}  // namespace tickferry::detail
