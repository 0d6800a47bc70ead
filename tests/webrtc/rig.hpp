#pragma once
#include "actors/net/listener_rig.hpp"
#include "webrtc/caller.hpp"

namespace tickferry::test::webrtc {

using namespace std::chrono_literals;
using listening::refused_with;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Patient, so that a busy machine drops nobody.
inline ListenOptions raw() { return {.format = Format::raw, .timeout = 1min}; }

struct Server : listening::Game {
  explicit Server(const Config& config = {}, ListenOptions options = raw(),
                  const char* url = "webrtc://127.0.0.1:0")
      : Game{config}, door{endpoint.listen(url, std::move(options))} {}

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { static_cast<void>(runtime.shutdown(0s)); }  // its callers have gone, and acknowledge nothing

  /// Ticks the game and the callers until the condition holds.
  [[nodiscard]] bool until(const auto& condition, auto&... callers) const {
    return eventually([&] { return tick(), (callers.tick(), ...), condition(); });
  }
  [[nodiscard]] Caller call(Caller::Options options = {}) const { return {door.port(), std::move(options)}; }
  /// One that the game has opened.
  [[nodiscard]] Caller join(Caller::Options options = {}) {
    Caller caller = call(std::move(options));
    EXPECT_EQ(caller.answer.status, 200) << caller.answer.body;
    const std::size_t before = players.size();
    EXPECT_TRUE(caller.answer.status == 200 &&
                until([&] { return caller.is_open() && players.size() > before; }, caller));
    events.clear();
    return caller;
  }
  [[nodiscard]] CloseReason first_close(auto&... callers) const {
    return until([&] { return !closes.empty(); }, callers...) ? closes.front() : CloseReason{};
  }
  /// What the caller is told, once it has been told that all is over.
  [[nodiscard]] std::string farewell_to(Caller& caller) const {
    EXPECT_TRUE(until([&] { return caller.is_over(); }, caller));
    return caller.received["farewell"].empty() ? "none" : caller.received["farewell"][0];
  }
  [[nodiscard]] std::uint64_t refused() const { return runtime.snapshot().listeners.at(0).refused; }
  [[nodiscard]] Answer ask(const std::string& request) const { return Client{door.port(), request}.answer(); }

  Listener door;
};

inline std::string farewell(std::uint8_t code, const std::string& text) {
  return std::string(3, '\0') + static_cast<char>(code) + text;
}

/// It does not compress.
inline std::string noise(std::size_t size, std::uint32_t seed = 1) {
  std::minstd_rand random{seed};
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random() >> 8U);
  return text;
}

}  // namespace tickferry::test::webrtc
