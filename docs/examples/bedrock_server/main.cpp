// A small Minecraft Bedrock server, over NetherNet and RakNet.
#include <charconv>
#include <csignal>
#include <iostream>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "game.hpp"
#include "packets.hpp"
#include "tickferry/runtime.hpp"

namespace {

using namespace bedrock_server;
using namespace std::chrono_literals;
using std::to_string;

constexpr const char* usage =
    "usage: bedrock_server [--address IPV4] [--port N] [--raknet-port N] [--identity FILE] [--config FILE] "
    "[--offline]\n";

struct Arguments {
  std::string address = "127.0.0.1";
  std::uint16_t port = 19132;  // NetherNet takes it for both TCP and UDP
  std::uint16_t raknet_port = 19133;
  std::string identity;
  std::string config;
  bool offline = false;
};

bool parse_port(const std::string& digits, std::uint16_t& port) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  return error == std::errc{} && *end == '\0';
}

bool set_option(Arguments& arguments, const std::string& name, const std::string& value) {
  if (name == "--port") return parse_port(value, arguments.port);
  if (name == "--raknet-port") return parse_port(value, arguments.raknet_port);
  std::string* text = name == "--address"    ? &arguments.address
                      : name == "--identity" ? &arguments.identity
                      : name == "--config"   ? &arguments.config
                                             : nullptr;
  if (text != nullptr) *text = value;
  return text != nullptr;
}

std::string nethernet_status(std::size_t online, std::size_t most) {
  return R"({"name":"tickferry example","level":"tickferry","gameType":1,"protocol":)" + to_string(protocol) +
         R"(,"version":")" + version + R"(","players":)" + to_string(online) + R"(,"maxPlayers":)" +
         to_string(most) + '}';
}

/// Edition, name, protocol, version, players, most players, the server's id, the world, the game mode by name
/// and by number, the ports for IPv4 and IPv6, and whether it is an editor. With no IPv6, the port stands
/// twice.
std::string raknet_status(std::size_t online, std::size_t most, std::uint16_t port) {
  static const std::uint32_t server_id = std::random_device{}();
  return "MCPE;tickferry example;" + to_string(protocol) + ';' + version + ';' + to_string(online) + ';' +
         to_string(most) + ';' + to_string(server_id) + ";tickferry;Creative;1;" + to_string(port) + ';' +
         to_string(port) + ";0;";
}

volatile std::sig_atomic_t interrupted = 0;

void run(const Arguments& arguments) {
  const auto config =
      arguments.config.empty() ? tickferry::Config{} : tickferry::Config::load(arguments.config);
  tickferry::Runtime runtime{config};
  tickferry::Endpoint& endpoint = runtime.endpoint();
  const Game game{endpoint, arguments.offline};

  const std::string host = "://" + arguments.address + ':';
  std::optional<tickferry::Listener> nethernet;
  std::optional<tickferry::Listener> raknet;
  tickferry::ListenOptions options{.offline = arguments.offline};
  if (!arguments.identity.empty()) options.identity = tickferry::Identity::load(arguments.identity);
  if (HAS_WEBRTC) nethernet = endpoint.listen("nethernet" + host + to_string(arguments.port), options);
  if (HAS_RAKNET) raknet = endpoint.listen("raknet" + host + to_string(arguments.raknet_port));
  if (!nethernet && !raknet) throw std::runtime_error{"this tickferry has neither WebRTC nor RakNet"};
  const auto show_status = [&, most = config.limits.max_connections] {
    if (nethernet) nethernet->set_status(nethernet_status(game.online(), most));
    if (raknet) raknet->set_status(raknet_status(game.online(), most, raknet->port()));
  };
  show_status();
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  if (arguments.offline) std::cout << "This server is offline: anyone can log in, under any name.\n";
  std::cout << "listening on" << (nethernet ? " nethernet" + host + to_string(nethernet->port()) : "")
            << (raknet ? " raknet" + host + to_string(raknet->port()) : "") << std::endl;

  for (std::size_t shown = 0; interrupted == 0;) {
    const auto next_tick = std::chrono::steady_clock::now() + 50ms;
    endpoint.drain(10ms);
    if (std::exchange(shown, game.online()) != game.online()) show_status();
    endpoint.flush();
    std::this_thread::sleep_until(next_tick);
  }
  game.kick_all();
  if (const std::size_t unsent = runtime.shutdown(2s).unsent_bytes; unsent > 0)
    std::cout << "stopped with " << unsent << " bytes unsent\n";
}

}  // namespace

int main(int argc, char** argv) {
  Arguments arguments;
  for (int index = 1; index < argc; ++index) {
    const std::string name = argv[index];
    if (name == "--offline") {
      arguments.offline = true;
    } else if (index + 1 < argc && set_option(arguments, name, argv[index + 1])) {
      ++index;
    } else {
      std::cerr << "bedrock_server: bad option or value: " << name << '\n' << usage;
      return 2;
    }
  }
  try {
    run(arguments);
  } catch (const std::exception& error) {
    std::cerr << "bedrock_server: " << error.what() << '\n';
    return 1;
  }
}
