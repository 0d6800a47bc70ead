// One secure connection whose frames are lines of hex on standard input and output. It sends each packet
// back, with the options that its first two bytes give, and closes at the packet "bye". Usage: noise_echo
// server IDENTITY | noise_echo client SERVER_KEY
#include <iomanip>
#include <iostream>

#include "tickferry/runtime.hpp"

namespace {

using namespace tickferry;

struct Lines final : Transport {
  explicit Lines(std::shared_ptr<Inlet>& kept) : inlet{kept} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  void start(const std::shared_ptr<Inlet>& given) override { inlet = given; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    for (const std::uint8_t byte : frame)
      std::cout << std::hex << std::setfill('0') << std::setw(2) << int{byte};
    return static_cast<bool>(std::cout << '\n' << std::flush);
  }

  std::shared_ptr<Inlet>& inlet;
};

Bytes from_hex(const std::string& line) {
  Bytes bytes;
  for (std::size_t at = 0; at < line.size(); at += 2)
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(line.substr(at, 2), nullptr, 16)));
  return bytes;
}

void run(const std::string& side, const std::string& key) {
  Runtime runtime{Config::parse("network.async = false\nlog.level = 'off'")};
  Endpoint& game = runtime.endpoint();
  game.on_packet([](const Connection& from, Packet packet) {
    const ByteView bytes = packet.bytes();
    if (text_of(bytes) == "bye") return from.close({.detail = "so long", .code = 7});
    from.send(bytes, {.reliability = static_cast<Reliability>(bytes[0]), .channel = bytes[1]});
  });
  game.on_close([](const Connection& /*gone*/, const CloseReason& reason) {
    std::cout << "closed " << to_string(reason.cause) << ' ' << std::dec << reason.code << ' '
              << reason.detail << '\n'
              << std::flush;
  });
  std::shared_ptr<Inlet> inlet;
  ConnectionOptions options;
  if (side == "server") {
    options.identity = Identity::parse(key);
  } else {
    options.server_key = PublicKey::parse(key);
  }
  game.open(std::make_unique<Lines>(inlet), std::move(options));
  const auto tick = [&] {
    for (int twice = 0; twice < 2; ++twice) game.drain(forever), game.flush();
  };
  for (std::string line; tick(), std::getline(std::cin, line);) inlet->feed(from_hex(line));
  inlet->closed();
  tick();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
