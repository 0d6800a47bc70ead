#pragma once
// An HTTP client that sends exactly the bytes it is given.
#include <nlohmann/json.hpp>
#include <string>

#include "platform/sockets.hpp"
#include "support/system.hpp"

namespace tickferry::test {

inline constexpr const char* token = "s3cret%41token";  // headers are not percent-decoded
inline const std::string own_host = "Host: 127.0.0.1\r\n";
inline const std::string bearer = std::string{"Authorization: Bearer "} + token + "\r\n";

struct Answer {
  int status = 0;  ///< 0 if the connection ended without one.
  std::string head;
  std::string body;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(body); }
};

class Client {
 public:
  explicit Client(std::uint16_t port, const std::string& bytes = {})
      : socket_{detail::platform::connect_to("127.0.0.1", port, deadline())} {
    send(bytes);
  }

  void send(std::string_view bytes) const {
    while (!bytes.empty() && becomes_ready(true)) {
      const auto sent = send_some(number(), bytes);
      if (sent == 0U) return;
      bytes.remove_prefix(sent.value_or(0));
    }
  }
  void finish_sending() const { finish_sending_on(number()); }

  /// Whatever comes next, up to `most` bytes; empty at the end.
  [[nodiscard]] std::string receive(std::size_t most = 65536) const {
    std::string block(most, '\0');
    block.resize(becomes_ready(false) ? receive_some(number(), block).value_or(0) : 0);
    return block;
  }

  /// Waits for the end, where nothing else is to come.
  [[nodiscard]] bool has_ended() const { return becomes_ready(false) && receive().empty(); }

  [[nodiscard]] Answer answer(std::string bytes = {}) const {
    for (std::string block; !(block = receive()).empty();) bytes += block;
    const std::size_t end = bytes.find("\r\n\r\n");
    if (end == std::string::npos) return {};
    return {std::stoi(bytes.substr(9, 3)), bytes.substr(0, end), bytes.substr(end + 4)};
  }

 private:
  static std::chrono::steady_clock::time_point deadline() {
    return std::chrono::steady_clock::now() + std::chrono::minutes{1};
  }
  [[nodiscard]] std::intptr_t number() const { return static_cast<std::intptr_t>(socket_.get()); }
  [[nodiscard]] bool becomes_ready(bool for_writing) const {
    detail::platform::Watch watch{socket_.get(), for_writing};
    detail::platform::wait_for_any({&watch, 1}, deadline());
    return watch.ready;
  }

  detail::platform::Descriptor socket_;
};

inline std::string get(const std::string& target, const std::string& headers = own_host) {
  return "GET " + target + " HTTP/1.1\r\n" + headers + "\r\n";
}

inline std::string post(const std::string& target, const std::string& body,
                        const std::string& headers = own_host + bearer) {
  return "POST " + target + " HTTP/1.1\r\n" + headers + "Content-Length: " + std::to_string(body.size()) +
         "\r\n\r\n" + body;
}

}  // namespace tickferry::test
