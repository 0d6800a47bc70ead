// A 60 Hz server with two zones, and bots that play on it over QUIC, on loopback. Usage: arena [BOTS]
#include <cstdlib>
#include <iostream>

#include "bots.hpp"
#include "server.hpp"

int main(int argc, char** argv) {
  const std::size_t bots = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 4;
  if (bots < 1 || bots > 100) {  // everyone sees everyone, so the work grows with the square
    std::cerr << "usage: arena [BOTS], with 1 to 100 bots\n";
    return 2;
  }

  // A real server loads the file of `tickferry keygen`, and its clients are built with the public key.
  const auto identity = tickferry::Identity::generate();
  const arena::Matchmaker matchmaker;
  const arena::Server server{identity, matchmaker.key_file()};
  const std::size_t finished = arena::play(bots, server.url(), identity.public_key(), matchmaker);
  std::cout << finished << " of " << bots << " bots played the whole match\n";
  return finished == bots ? 0 : 1;
}
