#pragma once
#include <cstddef>
#include <ostream>
#include <string>

#include "tickferry/clock.hpp"

namespace tickferry::cli {

/// Says how far work has come, once it has proved long. One thread.
class Progress {
 public:
  /// On a terminal it rewrites one line, and erases it when destroyed. Elsewhere it adds a line now and then.
  Progress(std::ostream& out, bool is_terminal, TimePoint start);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// May be called often: most calls show nothing.
  void report(const std::string& text, TimePoint now);

 private:
  std::ostream& out_;
  bool is_terminal_;
  Duration pause_;
  TimePoint next_;
  std::size_t width_ = 0;  // of the line on the terminal
};

}  // namespace tickferry::cli
