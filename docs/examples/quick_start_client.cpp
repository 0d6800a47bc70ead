// Joins the server of quick_start.cpp, sends one packet, and prints the answer or why there is none.
#include <iostream>
#include <thread>
#include <tickferry/runtime.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: client URL SERVER_KEY TEXT\n";
    return 2;
  }
  bool answered = false;
  bool ended = false;
  tickferry::Runtime runtime;
  tickferry::Endpoint& game = runtime.endpoint();
  game.on_packet([&](const tickferry::Connection& server, tickferry::Packet packet) {
    std::cout << tickferry::text_of(packet.bytes()) << '\n';
    answered = true;
    server.close();
  });
  game.on_close([&](const tickferry::Connection&, const tickferry::CloseReason& reason) {
    if (!answered) std::cout << to_string(reason.cause) << ": " << reason.detail << '\n';
    ended = true;
  });

  // The packet waits until the server has proved that it has this key.
  const auto server = game.connect(argv[1], {.server_key = tickferry::PublicKey::parse(argv[2])});
  if (!is_queued(server.send(tickferry::bytes_of(argv[3])))) server.close({.detail = "it was not sent"});

  while (!ended) {
    game.drain();
    game.flush();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return answered ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
