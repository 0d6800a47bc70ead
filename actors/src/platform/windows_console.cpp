#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <atomic>
#include <cstdio>

#include "platform/console.hpp"

namespace tickferry::detail::platform {
namespace {

std::atomic<bool> quit_asked{false};

BOOL WINAPI on_control(DWORD /*event*/) {
  quit_asked = true;
  return TRUE;
}

void send_codes(const char* codes) {
  std::fputs(codes, stdout);
  std::fflush(stdout);
}

bool is_console(DWORD stream) {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(stream), &mode) != 0;
}

}  // namespace

void prepare_standard_streams() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
}

bool errors_go_to_terminal() { return is_console(STD_ERROR_HANDLE); }

struct Console::State {
  HANDLE keyboard = GetStdHandle(STD_INPUT_HANDLE);
  HANDLE screen = GetStdHandle(STD_OUTPUT_HANDLE);
  UINT code_page = GetConsoleOutputCP();
  DWORD screen_mode = 0;
};

bool Console::is_available() { return is_console(STD_OUTPUT_HANDLE); }

Console::Console() : state_{std::make_unique<State>()} {
  SetConsoleCtrlHandler(on_control, TRUE);
  GetConsoleMode(state_->screen, &state_->screen_mode);
  SetConsoleMode(state_->screen, state_->screen_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  SetConsoleOutputCP(CP_UTF8);
  send_codes(enter_codes);
}

Console::~Console() {
  send_codes(leave_codes);
  SetConsoleOutputCP(state_->code_page);
  SetConsoleMode(state_->screen, state_->screen_mode);
  SetConsoleCtrlHandler(on_control, FALSE);
}

Console::Size Console::size() const {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(state_->screen, &screen) == 0) return {};
  const SMALL_RECT& window = screen.srWindow;
  return {static_cast<std::size_t>(window.Right - window.Left + 1),
          static_cast<std::size_t>(window.Bottom - window.Top + 1)};
}

// One call cannot wait for both a socket and the keyboard, so the keyboard is looked at between short waits.
bool Console::wait(const Event& news) {
  const Size before = size();
  for (Watch watch{news.get()}; !watch.ready && !quit_asked;) {
    wait_for_any({&watch, 1}, std::chrono::steady_clock::now() + std::chrono::milliseconds{50});
    INPUT_RECORD input{};
    for (DWORD count = 0; GetNumberOfConsoleInputEvents(state_->keyboard, &count) != 0 && count != 0 &&
                          ReadConsoleInputW(state_->keyboard, &input, 1, &count) != 0;) {
      const wchar_t key = input.EventType == KEY_EVENT ? input.Event.KeyEvent.uChar.UnicodeChar : L'\0';
      if (key == L'q' || key == L'Q') return false;
    }
    if (const Size now = size(); now.columns != before.columns || now.rows != before.rows) break;
  }
  news.clear();
  return !quit_asked;
}

}  // namespace tickferry::detail::platform
