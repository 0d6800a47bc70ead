#include "analyze/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace tickferry::cli {

Progress::Progress(std::ostream& out, bool is_terminal, TimePoint start)
    : out_{out},
      is_terminal_{is_terminal},
      pause_{std::chrono::milliseconds{is_terminal ? 100 : 2000}},
      next_{start + pause_} {}

// Spaces and not an escape code, which a console on Windows would have to be prepared for.
Progress::~Progress() {
  if (width_ != 0) out_ << '\r' + std::string(width_, ' ') + '\r' << std::flush;
}

void Progress::report(const std::string& text, TimePoint now) {
  if (now < next_) return;
  next_ = now + pause_;
  if (is_terminal_) width_ = std::max(width_, text.size());
  out_ << (is_terminal_ ? fmt::format("\r{:<{}}", text, width_) : text + '\n') << std::flush;
}

}  // namespace tickferry::cli
