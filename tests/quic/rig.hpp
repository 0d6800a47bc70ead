#pragma once
// A game behind a quic:// listener, and another that calls it, in real time over loopback.
#include <algorithm>
#include <random>
#include <string>

#include "websocket/rig.hpp"

namespace tickferry::test::quic {

using namespace std::chrono_literals;
using listening::Game;
using listening::refused_with;
using testing::ElementsAre;
using testing::HasSubstr;
using websocket::Pki;
using websocket::play_until;

inline constexpr SendOptions unreliable{.reliability = Reliability::unreliable};

inline const Identity& identity() {
  static const Identity made = Identity::generate();
  return made;
}
inline ListenOptions by_identity() { return {.identity = identity()}; }
/// Patient, so that a busy machine drops nobody.
inline ConnectOptions by_key() { return {.server_key = identity().public_key(), .timeout = 1min}; }

struct Server : Game {
  explicit Server(const Config& config = {}, ListenOptions options = by_identity(),
                  const char* url = "quic://127.0.0.1:0")
      : Game{config}, door{endpoint.listen(url, std::move(options))} {}

  Listener door;
};

struct Player : Game {
  Player(const Config& config, const std::string& url, ConnectOptions options = by_key())
      : Game{config}, server{endpoint.connect(url, std::move(options))} {}

  /// Its first packet, which that game then has. It is `game.players.back()` there.
  void log_in(Game& game) const {
    game.events.clear();
    server.send(bytes_of("login"));
    ASSERT_TRUE(play_until([&] { return game.events.size() == 2; }, *this, game));
    game.events.clear();
  }
  template <class... Others>
  [[nodiscard]] CloseReason end(const Others&... others) const {
    return play_until([&] { return !closes.empty(); }, *this, others...) ? closes.front() : CloseReason{};
  }

  Connection server;
};

inline auto ended_as(Cause cause, const std::string& words = "") {
  return testing::AllOf(testing::Field(&CloseReason::cause, cause),
                        testing::Field(&CloseReason::detail, HasSubstr(words)));
}

/// It does not compress, and tells from what it was made.
inline std::string noise(std::size_t size, std::uint32_t seed) {
  std::mt19937 random{seed};
  std::string text(size, 0);
  std::generate(text.begin(), text.end(), [&] { return static_cast<char>(random()); });
  return text;
}

}  // namespace tickferry::test::quic
