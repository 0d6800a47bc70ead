#pragma once
#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#if __has_include(<poll.h>)
#include <poll.h>
#endif

namespace tickferry::detail {

/// For a site that has no log. The line is dropped if a pipe is full, or has lost its reader, since to write
/// would then block the game or end it with a signal.
inline void write_to_standard_error(std::string_view text) {
#if __has_include(<poll.h>)
  pollfd file{2, POLLOUT, 0};
  if (poll(&file, 1, 0) != 1 || file.revents != POLLOUT) return;
#endif
  constexpr std::size_t longest = 500;  // any pipe takes a line of 512 bytes at once
  std::string line = "tickferry: " + std::string{text.substr(0, longest)};
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; };
  std::replace_if(line.begin(), line.end(), is_control, ' ');
  line += '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace tickferry::detail
