#pragma once
// What the commands that ask a server are run against.
#include <string>

#include "actors/http/http_rig.hpp"
#include "cli/process.hpp"

namespace tickferry::test {

inline std::string address_of(const Rig& rig) {
  return "127.0.0.1:" + std::to_string(rig.runtime.ports().inspector);
}

/// Runs a subcommand that asks a server, with more patience than its default.
inline Finished ask_server(const Arguments& command) {
  return run_command(with(command, {"--timeout", "1m"}));
}

/// Runs a subcommand against a server that answers once, with `json`.
inline Finished run_against(const Arguments& command, const std::string& json,
                            const std::string& status = "200 OK") {
  using detail::platform::Descriptor;
  const Descriptor listener = detail::platform::listen_on("127.0.0.1", 0);
  Process process{
      with(command, {"--timeout", "1m", std::to_string(detail::platform::local_port(listener.get()))})};
  const auto readable = [](const Descriptor& socket) {
    detail::platform::Watch watch{socket.get()};
    return eventually([&] {
      detail::platform::wait_for_any({&watch, 1}, std::chrono::steady_clock::now());
      return watch.ready;
    });
  };
  if (!readable(listener)) return process.finish();
  const Descriptor peer = detail::platform::accept_from(listener.get());
  EXPECT_TRUE(readable(peer));
  const std::string answer =
      "HTTP/1.1 " + status + "\r\nContent-Length: " + std::to_string(json.size()) + "\r\n\r\n" + json;
  EXPECT_EQ(send_some(static_cast<std::intptr_t>(peer.get()), answer), answer.size());
  return process.finish();
}

}  // namespace tickferry::test
