#pragma once
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "c/support.hpp"

namespace tickferry::test {

using Texts = std::vector<std::string>;
using OwnedRuntime = std::unique_ptr<tickferry_runtime, tickferry_result (*)(tickferry_runtime*)>;

inline OwnedRuntime runtime_from(const std::string& settings) {
  const std::string toml = "log.level = 'off'\n" + settings;
  auto options = sized<tickferry_runtime_options>();
  options.toml = toml.c_str();
  tickferry_runtime* runtime = nullptr;
  EXPECT_EQ(tickferry_runtime_create(&options, &runtime), TICKFERRY_OK) << tickferry_error_message();
  return {runtime, tickferry_runtime_destroy};
}

inline tickferry_result say(tickferry_connection* to, const std::string& text,
                            const tickferry_send_options* options = nullptr) {
  return tickferry_connection_send(to, text.data(), text.size(), options);
}

inline tickferry_connection_info info_of(tickferry_connection* connection) {
  auto info = sized<tickferry_connection_info>();
  EXPECT_EQ(tickferry_connection_get_info(connection, &info), TICKFERRY_OK);
  return info;
}

/// One site's endpoint, which notes each connection's packets, its verdicts, and its close as "CAUSE CODE:
/// DETAIL".
struct Game {
  explicit Game(const OwnedRuntime& runtime, const char* site = nullptr) {
    EXPECT_EQ(tickferry_runtime_endpoint(runtime.get(), site, &endpoint), TICKFERRY_OK);
    const auto on_packet = [](void* context, tickferry_connection* from, const std::uint8_t* packet,
                              std::size_t size) {
      auto& self = *static_cast<Game*>(context);
      if (self.before_packet) self.before_packet(from);
      self.heard[from].push_back(text_of(packet, size));
      return tickferry_result{TICKFERRY_OK};
    };
    const auto on_close = [](void* context, tickferry_connection* gone, const char* cause,
                             const char* detail) {
      static_cast<Game*>(context)->heard[gone].push_back(
          std::string{cause} + " " + std::to_string(info_of(gone).close_code) + ": " + detail);
    };
    const auto on_receipt = [](void* context, tickferry_connection* to, std::uint64_t tag,
                               std::int32_t arrived) {
      static_cast<Game*>(context)->heard[to].push_back((arrived != 0 ? "arrived " : "lost ") +
                                                       std::to_string(tag));
    };
    tickferry_endpoint_on_receipt(endpoint, on_receipt, this, nullptr);
    tickferry_endpoint_on_packet(endpoint, on_packet, this, nullptr);
    tickferry_endpoint_on_close(endpoint, on_close, this, nullptr);
  }
  Game(const Game&) = delete;
  Game& operator=(const Game&) = delete;
  ~Game() { tickferry_endpoint_release(endpoint); }

  tickferry_connection* open(tickferry_transport* transport,
                             const tickferry_connection_options* options = nullptr) const {
    tickferry_connection* connection = nullptr;
    EXPECT_EQ(tickferry_endpoint_open(endpoint, transport, options, &connection), TICKFERRY_OK)
        << tickferry_error_message();
    return connection;
  }
  std::pair<tickferry_connection*, tickferry_connection*> pair(
      const tickferry_connection_options* first = nullptr,
      const tickferry_connection_options* second = nullptr) const {
    tickferry_transport* one = nullptr;
    tickferry_transport* other = nullptr;
    tickferry_transport_create_pair(&one, &other);
    return {open(one, first), open(other, second)};
  }
  void tick() const {
    tickferry_endpoint_flush(endpoint);
    tickferry_endpoint_drain(endpoint, TICKFERRY_FOREVER, nullptr);
  }
  template <class Condition>
  [[nodiscard]] bool tick_until(const Condition& condition) const {
    return eventually([&] { return tick(), condition(); });
  }
  /// Takes what that connection has heard, once that is at least `count` things.
  Texts hear(tickferry_connection* connection, std::size_t count = 1) {
    EXPECT_TRUE(tick_until([&] { return heard[connection].size() >= count; }));
    return std::exchange(heard[connection], {});
  }

  tickferry_endpoint* endpoint = nullptr;
  std::function<void(tickferry_connection*)> before_packet;
  std::map<tickferry_connection*, Texts> heard;
};

}  // namespace tickferry::test
