#pragma once
// A runtime with both listeners on loopback, and a client that sends exactly the bytes it is given.
#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "platform/sockets.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"
#include "tickferry/operations.hpp"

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

inline Config listening() {
  set_environment("TICKFERRY_TEST_TOKEN", token);
  Config config;
  config.network.threads = 1;
  config.log.level = LogLevel::off;
  config.inspector.listen = "0";
  config.operations.listen = "0";
  config.operations.token_env = "TICKFERRY_TEST_TOKEN";
  return config;
}

struct Heal {
  using Reply = int;
  int points = 0;
};

/// The test's thread is the game thread, and time moves only when the test steps it.
struct Rig {
  explicit Rig(const Config& config = listening()) : runtime{config, {.clock = &clock}} {
    expose<Heal>(
        runtime, game, "heal",
        [](std::string_view text) { return Heal{nlohmann::json::parse(text).at("points").get<int>()}; },
        [](int value) { return std::to_string(value); });
  }

  void handle_heal() {
    game.site().handle<Heal>([this](const Heal& heal) { return health += heal.points; }, "heal");
  }

  [[nodiscard]] Answer operate(const std::string& request) const {
    return Client{runtime.ports().operations, request}.answer();
  }
  [[nodiscard]] Answer inspect(const std::string& request) const {
    return Client{runtime.ports().inspector, request}.answer();
  }

  /// Sends a request, and returns once its job has been submitted.
  [[nodiscard]] Client submit(const std::string& request) const {
    const std::uint64_t before = game.site().stats().submitted;
    Client client{runtime.ports().operations, request};
    EXPECT_TRUE(eventually([&] { return game.site().stats().submitted > before; }));
    return client;
  }

  [[nodiscard]] Answer run(const std::string& request) const {
    const Client client = submit(request);
    game.drain(forever);
    return client.answer();
  }

  ManualClock clock;
  int health = 0;
  Runtime runtime;
  Endpoint& game = runtime.endpoint();
};

inline const std::string twenty = R"({"points":20})";

inline void expect_outcome(const Answer& answer, int status, const std::string& outcome, bool ran) {
  ASSERT_EQ(answer.status, status) << answer.body;
  EXPECT_EQ(answer.json().at("outcome"), outcome);
  EXPECT_EQ(answer.json().at("ran"), ran);
}

inline void expect_refused(const Answer& answer, int status, const std::string& words) {
  expect_outcome(answer, status, "refused", false);
  EXPECT_THAT(answer.body, testing::HasSubstr(words));
}

}  // namespace tickferry::test
