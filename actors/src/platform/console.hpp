#pragma once
// The command's hold on its standard streams and its terminal. No part of the library. The main thread.
#include <cstddef>
#include <memory>

#include "platform/sockets.hpp"

namespace tickferry::detail::platform {

/// Bytes then pass unchanged, and a closed pipe or socket is an error that can be reported.
void prepare_standard_streams();

/// Whether a line on standard error can be rewritten after a carriage return.
[[nodiscard]] bool errors_go_to_terminal();

/// Takes over the terminal and the signals that would leave it unusable, and gives both back when destroyed.
/// One at a time. Meanwhile keys are not echoed, and standard output takes VT codes, on a screen of its own.
class Console {
 public:
  struct Size {
    std::size_t columns = 80;
    std::size_t rows = 24;
  };

  [[nodiscard]] static bool is_available();

  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  [[nodiscard]] Size size() const;
  /// Waits for `news`, a key, a signal or a new size. False after Q or a signal to end.
  [[nodiscard]] bool wait(const Event& news);

 private:
  static constexpr const char* enter_codes = "\x1b[?1049h\x1b[?25l";  // the alternate screen, and no cursor
  static constexpr const char* leave_codes = "\x1b[0m\x1b[?25h\x1b[?1049l";

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickferry::detail::platform
