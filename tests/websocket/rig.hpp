#pragma once
// A game behind a WebSocket listener, and a peer that sends exactly the frames it is given.
#include <optional>
#include <string>

#include "actors/http/client.hpp"
#include "actors/net/listener_rig.hpp"
#include "actors/remote/certificates.hpp"
#include "support/scratch_folder.hpp"

namespace tickferry::test::websocket {

using namespace std::chrono_literals;
using listening::Game;
using listening::refused_with;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

enum Opcode : std::uint8_t {
  more = 0x00,
  first_text = 0x01,
  last = 0x80,
  text = 0x81,
  binary = 0x82,
  close = 0x88,
  ping = 0x89,
  pong = 0x8a
};

/// A client's, whose mask changes nothing.
inline std::string header_of(Opcode opcode, std::uint64_t size) {
  const unsigned length_bytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
  const std::uint64_t length = size < 126 ? size : size < 65536 ? 126 : 127;
  std::string header{static_cast<char>(opcode), static_cast<char>(0x80 | length)};
  for (unsigned left = length_bytes; left != 0; --left) header += static_cast<char>(size >> (8 * (left - 1)));
  return header.append(4, '\0');
}

inline std::string frame(Opcode opcode, const std::string& payload) {
  return header_of(opcode, payload.size()) + payload;
}

inline std::string upgrade(const std::string& target = "/", const std::string& headers = "") {
  return get(target,
             own_host +
                 "Upgrade: websocket\r\nConnection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                 "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" +
                 headers);
}

class StockPeer {
 public:
  struct Frame {
    int opcode = -1;  ///< -1 at the end of the stream.
    std::string payload{};

    [[nodiscard]] int close_code() const {
      return opcode != close
                 ? -1
                 : (static_cast<std::uint8_t>(payload.at(0)) << 8) + static_cast<std::uint8_t>(payload.at(1));
    }
  };

  explicit StockPeer(std::uint16_t port, const std::string& request = upgrade()) : client{port, request} {
    for (std::string byte; !head.ends_with("\r\n\r\n") && !(byte = client.receive(1)).empty();) head += byte;
  }

  /// It skips pings, and does not answer them.
  [[nodiscard]] Frame next() const {
    const std::string header = take(2);
    if (header.size() < 2) return {};
    std::size_t size = static_cast<std::uint8_t>(header[1]);
    if (size >= 126) {
      for (const char byte : take(std::exchange(size, 0) == 126 ? 2 : 8))
        size = (size << 8U) + static_cast<std::uint8_t>(byte);
    }
    const Frame found{static_cast<std::uint8_t>(header[0]), take(size)};
    return found.opcode == ping ? next() : found;
  }

  Client client;
  std::string head;

 private:
  [[nodiscard]] std::string take(std::size_t size) const {
    std::string bytes;
    for (std::string block; bytes.size() < size && !(block = client.receive(size - bytes.size())).empty();)
      bytes += block;
    return bytes;
  }
};

/// Ticks the games until the condition holds.
template <class Condition, class... Games>
[[nodiscard]] bool play_until(const Condition& condition, const Games&... games) {
  return eventually([&] { return (games.tick(), ...), condition(); });
}

/// Of the newest end, also where no handler hears of it, as in a secure handshake.
template <class... Others>
[[nodiscard]] CloseSnapshot newest_close(const Game& game, std::size_t count, const Others&... others) {
  const auto counted = [&] { return game.runtime.snapshot().recent_closes.size() >= count; };
  return play_until(counted, game, others...) ? game.runtime.snapshot().recent_closes.front()
                                              : CloseSnapshot{};
}

/// Patient, so that a busy machine drops nobody.
inline ListenOptions raw_listening() { return {.format = Format::raw, .timeout = 1min}; }
inline ConnectOptions raw_connecting() { return {.format = Format::raw, .timeout = 1min}; }

struct RawGame : Game {
  explicit RawGame(const Config& config = {}, ListenOptions options = raw_listening(),
                   const char* url = "ws://127.0.0.1:0")
      : Game{config}, door{endpoint.listen(url, std::move(options))} {}

  /// One that the game has opened, and whose first packet it has taken.
  [[nodiscard]] StockPeer admit_player() {
    StockPeer peer{door.port()};
    peer.client.send(frame(binary, "login"));
    events.clear();
    EXPECT_TRUE(play_until([&] { return events.size() == 2; }, *this));
    events.clear();
    return peer;
  }
  [[nodiscard]] CloseReason first_close() const {
    return play_until([&] { return !closes.empty(); }, *this) ? closes.front() : CloseReason{};
  }

  Listener door;
};

/// An authority, and a certificate of its for localhost and 127.0.0.1.
struct Pki {
  [[nodiscard]] ListenOptions listening() const {
    return {.certificate_file = folder.path("server.pem"),
            .key_file = folder.path("server.key"),
            .timeout = 1min};
  }
  [[nodiscard]] ConnectOptions connecting() const {
    return {.ca_file = folder.path("authority.pem"), .timeout = 1min};
  }

  ScratchFolder folder;
  Certificate authority{folder.path(""), "authority"};
  Certificate server{folder.path(""), "server", &authority};
};

}  // namespace tickferry::test::websocket
