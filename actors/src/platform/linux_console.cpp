#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "platform/console.hpp"

namespace tickferry::detail::platform {
namespace {

constexpr std::array handled_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};

std::atomic<bool> quit_asked{false};
std::atomic<bool> suspend_asked{false};

// Never destroyed, because a handler may be running on another thread.
const Event& signalled() {
  static const auto* const event = new Event;
  return *event;
}

void on_terminal_signal(int number) {
  const int error = errno;
  if (number != SIGWINCH) (number == SIGTSTP ? suspend_asked : quit_asked) = true;
  signalled().raise();
  errno = error;
}

// Not checked: it also runs in the destructor, and the next frame reports a terminal that has gone.
void send_codes(const char* codes) {
  std::fputs(codes, stdout);
  std::fflush(stdout);
}

bool is_capable_terminal(int descriptor) {
  const char* const kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && kind != nullptr && std::string_view{kind} != "dumb";
}

}  // namespace

void prepare_standard_streams() { std::signal(SIGPIPE, SIG_IGN); }

bool errors_go_to_terminal() { return is_capable_terminal(STDERR_FILENO); }

struct Console::State {
  termios settings{};
  bool has_keyboard = tcgetattr(STDIN_FILENO, &settings) == 0;
  std::array<struct sigaction, handled_signals.size()> actions{};

  void enter() const {
    termios raw = settings;
    raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    send_codes(enter_codes);
  }

  void leave() const {
    send_codes(leave_codes);
    if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
};

bool Console::is_available() { return is_capable_terminal(STDOUT_FILENO); }

Console::Console() : state_{std::make_unique<State>()} {
  signalled();
  struct sigaction action {};
  action.sa_handler = on_terminal_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < handled_signals.size(); ++index) {
    sigaction(handled_signals[index], &action, &state_->actions[index]);
  }
  state_->enter();
}

Console::~Console() {
  state_->leave();
  for (std::size_t index = 0; index < handled_signals.size(); ++index) {
    sigaction(handled_signals[index], &state_->actions[index], nullptr);
  }
}

Console::Size Console::size() const {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0) return {};
  return {window.ws_col, window.ws_row};
}

bool Console::wait(const Event& news) {
  std::array<Watch, 3> watches{
      {{state_->has_keyboard ? STDIN_FILENO : no_socket}, {signalled().get()}, {news.get()}}};
  wait_for_any(watches, std::chrono::steady_clock::time_point::max());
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

}  // namespace tickferry::detail::platform
