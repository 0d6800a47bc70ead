#pragma once
// A runtime with both listeners on loopback.
#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "actors/http/client.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"
#include "tickferry/operations.hpp"

namespace tickferry::test {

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
