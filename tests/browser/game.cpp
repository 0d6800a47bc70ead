// The server for the tests against real peers. Usage: browser_game TOML
//
// It prints its listeners' ports, and then how each connection ends. It runs until its input ends, where the
// line "stop" makes it accept nobody, and "resume" undoes a "hold". A packet is one of these commands, or
// else comes back on its channel: unreliably if it begins with the byte 1, and in sequence with 2.
//
//   who           answers with the token's subject, the address, and the number of packets so far
//   download N    sends N numbered packets, as fast as it may, and then how often it was congested
//   kick N        sends N numbered packets at once, and closes
//   hold          takes no further packet
//   ignore ...    is only counted
//   fail          throws
#include <chrono>
#include <future>
#include <iostream>
#include <string>

#include "tickferry/runtime.hpp"

namespace {

using namespace std::chrono_literals;
using namespace tickferry;

struct Player {
  std::size_t packets = 0;
  std::size_t sent = 0;
  std::size_t wanted = 0;
  std::size_t congestions = 0;
};

/// As noise() in packets.js. It does not compress.
Bytes numbered(std::size_t number) {
  Bytes bytes(16'000);
  auto state = static_cast<std::uint32_t>(number);
  for (std::uint8_t& byte : bytes) {
    state = (state * 1'664'525U) + 1'013'904'223U;
    byte = static_cast<std::uint8_t>(state >> 24U);
  }
  return bytes;
}

void download(const Connection& to) {
  Player& player = *to.get<Player>();
  if (player.wanted == 0) return;
  while (player.sent < player.wanted) {
    if (to.send(numbered(player.sent++)) == SendResult::queued) continue;
    ++player.congestions;
    return;
  }
  player.wanted = 0;
  to.send(bytes_of(std::to_string(player.congestions)));
}

void receive(const Connection& from, Packet packet, const Group& held) {
  Player& player = *from.get<Player>();
  ++player.packets;
  const std::string_view text = text_of(packet.bytes());
  const auto number = [&] { return std::stoul(std::string{text.substr(text.find(' '))}); };
  if (text == "who") {
    from.send(
        bytes_of(from.claims().subject + ' ' + from.info().address + ' ' + std::to_string(player.packets)));
  } else if (text.starts_with("download ")) {
    player.wanted = number();
    download(from);
  } else if (text.starts_with("kick ")) {
    for (std::size_t index = 0; index < number(); ++index) from.send(numbered(index));
    from.close({.detail = "as you wish ✓", .code = 4001});
  } else if (text == "hold") {
    from.hold_input();
    held.add(from);
    from.send(packet.bytes());
  } else if (text == "fail") {
    throw std::runtime_error{"as asked"};
  } else if (!text.starts_with("ignore ")) {
    SendOptions options{.channel = packet.channel()};
    if (packet.type() == 1) options.reliability = Reliability::unreliable;
    if (packet.type() == 2) options.reliability = Reliability::unreliable_sequenced;
    from.send(packet.bytes(), options);
  }
}

std::future<std::string> next_line() {
  return std::async(std::launch::async, [] {
    std::string line;
    std::getline(std::cin, line);
    return line;
  });
}

void serve(const Config& config) {
  Runtime runtime{config};
  Endpoint& game = runtime.endpoint();
  const Group held = game.make_group();
  game.on_open([](const Connection& player) { player.emplace<Player>(); });
  game.on_packet([&](const Connection& from, Packet packet) { receive(from, packet, held); });
  game.on_writable(download);
  game.on_close([](const Connection& from, const CloseReason& reason) {
    const Player* player = from.get<Player>();
    std::cout << to_string(reason.cause) << '|' << reason.code << '|' << reason.detail << '|'
              << (player != nullptr ? player->packets : 0) << '\n'
              << std::flush;
  });
  for (const auto& [name, listener] : config.listeners)
    std::cout << name << '=' << runtime.listener(name).port() << ' ';
  std::cout << '\n' << std::flush;

  for (auto input = next_line();; input = next_line()) {
    while (input.wait_for(1ms) != std::future_status::ready) {
      game.drain();
      game.flush();
    }
    const std::string line = input.get();
    if (line.empty()) return;
    if (line == "stop") runtime.listener("webrtc").stop_accepting();
    if (line == "resume") {
      for (const Connection& player : held.members()) player.resume_input();
    }
    std::cout << "done\n" << std::flush;
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    if (count != 2) throw std::invalid_argument{"usage: browser_game TOML"};
    serve(Config::parse(words[1]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
