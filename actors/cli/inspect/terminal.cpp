#include "terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "../output.hpp"

namespace tickferry::cli {
namespace {

namespace platform = detail::platform;

constexpr std::array handled_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};

std::atomic<bool> quit_asked{false};
std::atomic<bool> suspend_asked{false};

// Never destroyed, because a handler may be running on another thread.
const platform::Event& signalled() {
  static const auto* const event = new platform::Event;
  return *event;
}

void on_terminal_signal(int number) {
  const int error = errno;
  if (number != SIGWINCH) (number == SIGTSTP ? suspend_asked : quit_asked) = true;
  signalled().raise();
  errno = error;
}

// Not checked: it also runs in the destructor, and draw() reports a terminal that has gone.
void send_codes(const char* codes) {
  std::fputs(codes, stdout);
  std::fflush(stdout);
}

}  // namespace

struct Terminal::State {
  termios settings{};
  bool has_keyboard = tcgetattr(STDIN_FILENO, &settings) == 0;
  std::array<struct sigaction, handled_signals.size()> actions{};

  void enter() const {
    termios raw = settings;
    raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    send_codes("\x1b[?1049h\x1b[?25l");  // the alternate screen, and no cursor
  }

  void leave() const {
    send_codes("\x1b[0m\x1b[?25h\x1b[?1049l");
    if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
};

bool Terminal::is_available() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && kind != nullptr && std::string_view{kind} != "dumb";
}

Terminal::Terminal() : state_{std::make_unique<State>()} {
  signalled();
  struct sigaction action {};
  action.sa_handler = on_terminal_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < handled_signals.size(); ++index) {
    sigaction(handled_signals[index], &action, &state_->actions[index]);
  }
  state_->enter();
}

Terminal::~Terminal() {
  state_->leave();
  for (std::size_t index = 0; index < handled_signals.size(); ++index) {
    sigaction(handled_signals[index], &state_->actions[index], nullptr);
  }
}

Screen Terminal::size() const {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0)
    return {80, 24};
  return {window.ws_col, window.ws_row};
}

void Terminal::draw(const std::vector<Line>& lines) const {
  // A line is erased before it is written: erasing after a full line would take its last character.
  std::string frame;
  const std::size_t rows = size().rows;
  for (std::size_t index = 0; index < rows; ++index) {
    frame += fmt::format("\x1b[{}H\x1b[2K", index + 1);
    if (index >= lines.size()) continue;
    if (lines[index].style == Line::Style::heading) frame += "\x1b[1m";
    if (lines[index].style == Line::Style::alarm) frame += "\x1b[1;31m";
    frame += lines[index].text + "\x1b[0m";
  }
  print(frame);
  flush_output();
}

bool Terminal::wait(const platform::Event& news) {
  std::array<platform::Watch, 3> watches{
      {{state_->has_keyboard ? STDIN_FILENO : -1}, {signalled().get()}, {news.get()}}};
  platform::wait_for_any(watches, std::chrono::steady_clock::time_point::max());
  signalled().clear();
  news.clear();
  if (suspend_asked.exchange(false)) {
    state_->leave();
    std::raise(SIGSTOP);
    state_->enter();
  } else if (watches[0].ready) {
    char key = 0;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q') return false;
  }
  return !quit_asked;
}

}  // namespace tickferry::cli
