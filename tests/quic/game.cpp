// tickferry's end for the tests against aioquic. It sends each packet back on its channel, in the way that
// the packet's first word asks for. It prints what else happens, and ends with its input. Usage: quic_game
// serve TOML                                         prints its listener's port first
//        quic_game join URL FORMAT KEY CA_FILE TOKEN NEW_ADDRESS_MS   sends "hello" first
#include <cstdio>
#include <future>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "tickferry/runtime.hpp"

namespace {

using namespace std::chrono_literals;
using namespace tickferry;

void answer(const Connection& peer, Packet packet) {
  std::istringstream words{std::string{text_of(packet.bytes())}};
  std::string first;
  words >> first;
  SendOptions how{.channel = packet.channel()};
  if (first == "unreliable" || first == "tracked") how.reliability = Reliability::unreliable;
  if (first == "sequenced") how.reliability = Reliability::unreliable_sequenced;
  if (std::uint64_t tag = 0; first == "tracked" && words >> tag) {
    peer.send_tracked(tag, packet.bytes(), how);
  } else if (std::uint32_t code = 0; first == "close" && words >> code) {
    peer.close({.detail = "as you wish", .code = code});
  } else if (std::string url, token; first == "redirect" && words >> url >> token) {
    peer.send(bytes_of("farewell"));
    peer.redirect(url, token);
  } else {
    peer.send(first == "who" ? bytes_of(peer.claims().subject) : packet.bytes(), how);
  }
}

/// False if five minutes pass first.
bool play(Endpoint& game) {
  game.on_packet(answer);
  game.on_receipt([](const Connection&, std::uint64_t tag, bool arrived) {
    std::cout << (arrived ? "arrived " : "unknown ") << tag << '\n' << std::flush;
  });
  game.on_close([](const Connection&, const CloseReason& reason) {
    std::cout << to_string(reason.cause) << ' ' << reason.code << ' ' << reason.detail << '\n' << std::flush;
  });
  const auto input = std::async(std::launch::async, [] { return std::getchar(); });
  for (const auto deadline = std::chrono::steady_clock::now() + 5min;
       std::chrono::steady_clock::now() < deadline;) {
    if (input.wait_for(1ms) == std::future_status::ready) return true;
    game.drain();
    game.flush();
  }
  return false;
}

bool run(const std::vector<std::string>& words) {
  const bool serves = words.at(0) == "serve";
  Config config = Config::parse(serves ? words.at(1) : "");
  config.network.threads = 1;
  config.log.level = LogLevel::off;
  config.limits.unreliable_lifetime = 1min;  // so that a busy machine drops nothing
  const Runtime runtime{config};
  if (serves) {
    std::cout << runtime.listener("players").port() << '\n' << std::flush;
    return play(runtime.endpoint());
  }
  ConnectOptions options{
      .format = words.at(2) == "raw" ? Format::raw : Format::native,
      .ca_file = words.at(4),
      .timeout = 1min,
      .token = words.at(5),
      .simulate = LinkSimulation{.new_address_every = std::chrono::milliseconds{std::stoi(words.at(6))}}};
  if (!words[3].empty()) options.server_key = PublicKey::parse(words[3]);
  runtime.endpoint().connect(words[1], options).send(bytes_of("hello"));
  return play(runtime.endpoint());
}

}  // namespace

int main(int count, char** given) {
  try {
    return run({given + 1, given + count}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
