#pragma once
#include <memory>
#include <vector>

#include "platform/platform.hpp"
#include "render.hpp"

namespace tickferry::cli {

/// Takes over the terminal and the signals that would leave it unusable, and gives both back when destroyed.
/// The main thread; one at a time. Its system calls are the command's, and no part of the library.
class Terminal {
 public:
  [[nodiscard]] static bool is_available();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] Screen size() const;
  void draw(const std::vector<Line>& lines) const;
  /// Waits for `news`, a key or a signal. False if it is time to quit.
  [[nodiscard]] bool wait(const detail::platform::Event& news);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickferry::cli
