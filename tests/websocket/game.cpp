// tickferry's end for the tests against real peers. It prints how each connection ends.
// Usage: websocket_game serve TOML                  prints its listener's port, and echoes until its input
// ends
//        websocket_game join URL FORMAT [CA_FILE]   sends packets, and closes once each has come back
#include <future>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "tickferry/runtime.hpp"

namespace {

using namespace std::chrono_literals;
using namespace tickferry;

void print_closes(Endpoint& game) {
  game.on_close([](const Connection&, const CloseReason& reason) {
    std::cout << to_string(reason.cause) << ' ' << reason.code << ' ' << reason.detail << '\n' << std::flush;
  });
}

/// False if five minutes pass first.
bool play_until(Endpoint& game, const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + 5min;
  while (!done() && std::chrono::steady_clock::now() < deadline) {
    game.drain();
    game.flush();
    std::this_thread::sleep_for(1ms);
  }
  return done();
}

/// Without TLS or an identity, a native connection waits for the game's own handshake. Here there is none.
void start_in_the_clear(const Connection& connection) {
  connection.enable_compression();
  connection.activate();
}

bool serve(const Config& config) {
  const Runtime runtime{config};
  Endpoint& game = runtime.endpoint();
  if (config.listeners.at("players").cipher) game.on_open(start_in_the_clear);
  game.on_packet([](const Connection& player, Packet packet) {
    if (text_of(packet.bytes()) == "kick me") return player.close({.detail = "as you wish", .code = 4001});
    player.send(packet.bytes());
  });
  print_closes(game);
  std::cout << runtime.listener("players").port() << '\n' << std::flush;
  const auto input = std::async(std::launch::async, [] { return std::getchar(); });
  return play_until(game, [&] { return input.wait_for(0s) == std::future_status::ready; });
}

bool join(const std::string& url, const std::string& format, const std::string& ca_file) {
  const Runtime runtime;
  Endpoint& game = runtime.endpoint();
  ConnectOptions options{.format = format == "raw" ? Format::raw : Format::native, .ca_file = ca_file};
  if (format == "native" && ca_file.empty()) options.cipher = Cipher::none;
  options.timeout = 1min;
  const Connection server = game.connect(url, options);
  if (options.cipher) start_in_the_clear(server);

  std::vector<std::string> sent;
  for (const std::size_t size : {1U, 125U, 126U, 65535U, 65536U, 300'000U})
    server.send(bytes_of(sent.emplace_back(size, static_cast<char>('a' + sent.size()))));
  std::vector<std::string> received;
  game.on_packet([&](const Connection&, Packet packet) {
    received.emplace_back(text_of(packet.bytes()));
    if (received.size() == sent.size()) server.close({.detail = "all is back", .code = 4002});
  });
  print_closes(game);
  return play_until(game, [&] { return server.close_reason().has_value(); }) && received == sent;
}

}  // namespace

int main(int count, char** given) {
  const std::vector<std::string> words{given + 1, given + count};
  try {
    if (words.at(0) == "serve") return serve(Config::parse(words.at(1))) ? 0 : 1;
    return join(words.at(1), words.at(2), words.size() > 3 ? words[3] : "") ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
