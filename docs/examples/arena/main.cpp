// A 60 Hz server with two zones, and bots that play on it over QUIC, on loopback.
// Usage: arena [BOTS]                  plays one match, and ends
//        arena [BOTS] --serve ORIGIN   also lets in that web site's pages, over WebRTC, until its input ends.
//                                      web/serve.py is such a site, and runs this.
#include <cstdlib>
#include <future>
#include <iostream>
#include <limits>

#include "bots.hpp"
#include "server.hpp"

namespace {

/// With no origin, it plays a match.
bool run(std::size_t bots, const std::string& origin) {
  // A real server loads the file of `tickferry keygen`, and its clients are built with the public key.
  const auto identity = tickferry::Identity::generate();
  const arena::Matchmaker matchmaker;
  const arena::Server server{identity, matchmaker.key_file(), origin};
  if (origin.empty()) {
    const std::size_t finished = arena::play(bots, server.url(), identity.public_key(), matchmaker);
    std::cout << finished << " of " << bots << " bots played the whole match\n";
    return finished == bots;
  }

  std::cout << "listener: " << server.url_for_browsers() << "\ntoken key: " << matchmaker.key_file()
            << "\nOpen " << origin << "/ in a browser.\n"
            << std::flush;
  const auto input =
      std::async(std::launch::async, [] { std::cin.ignore(std::numeric_limits<std::streamsize>::max()); });
  arena::play(bots, server.url(), identity.public_key(), matchmaker,
              [&] { return input.wait_for(std::chrono::seconds{0}) != std::future_status::ready; });
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const bool serves = argc > 2 && std::string_view{argv[argc - 2]} == "--serve";
  const int others = argc - (serves ? 3 : 1);
  const std::size_t bots = others > 0 ? std::strtoul(argv[1], nullptr, 10) : 4;
  if (others > 1 || bots < 1 || bots > 100) {  // everyone sees everyone, so the work grows with the square
    std::cerr << "usage: arena [BOTS] [--serve ORIGIN], with 1 to 100 bots\n"
                 "To play in a browser: python3 docs/examples/arena/web/serve.py "
              << argv[0] << '\n';
    return 2;
  }
  try {
    return run(bots, serves ? argv[argc - 1] : "") ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
