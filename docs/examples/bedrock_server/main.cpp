// A small Minecraft Bedrock server. It checks a login's signatures, but NOT MOJANG'S AUTHORITY, so
// whoever reaches its port is let in, under any name.
#include <charconv>
#include <csignal>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include "packets.hpp"
#include "server.hpp"

namespace {

using namespace bedrock_server;
using namespace std::chrono_literals;

constexpr const char* usage =
    "usage: bedrock_server [--address IPV4] [--port N] [--config FILE] [--world TRACE] [--visits N]\n";

struct Arguments {
  std::string address = "127.0.0.1";
  std::uint16_t port = 19132;
  std::string config;
  std::string world;
  std::size_t visits = SIZE_MAX;
};

template <class Number>
bool parse_number(const std::string& digits, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc{} && *end == '\0';
}

bool set_option(Arguments& arguments, const std::string& name, const std::string& value) {
  if (name == "--port") return parse_number(value, arguments.port);
  if (name == "--visits") return parse_number(value, arguments.visits);
  std::string* string = name == "--address"  ? &arguments.address
                        : name == "--config" ? &arguments.config
                        : name == "--world"  ? &arguments.world
                                             : nullptr;
  if (string != nullptr) *string = value;
  return string != nullptr;
}

std::vector<tickferry::cli::TraceTick> load_world(const std::string& file) {
  if (!file.empty()) return tickferry::cli::load_trace(file).ticks;
  return {
      {.packets = {make_play_status(PlayStatus::login_success), make_play_status(PlayStatus::player_spawn)}}};
}

/// Edition, name, protocol, version, players, most players, the server's id, the world, the game mode by name
/// and by number, the ports for IPv4 and IPv6, and whether it is an editor. With no IPv6, the port stands
/// twice.
std::string ping_reply(std::size_t online, std::size_t most, std::uint32_t server_id, std::uint16_t port) {
  using std::to_string;
  return "MCPE;tickferry example;776;1.21.60;" + to_string(online) + ';' + to_string(most) + ';' +
         to_string(server_id) + ";tickferry;Creative;1;" + to_string(port) + ';' + to_string(port) + ";0;";
}

volatile std::sig_atomic_t interrupted = 0;

void run(const Arguments& arguments) {
  const auto config =
      arguments.config.empty() ? tickferry::Config{} : tickferry::Config::load(arguments.config);
  if (config.codec.format != tickferry::Format::bedrock) {
    throw std::runtime_error{"codec.format must be \"bedrock\""};
  }
  const std::uint32_t server_id = std::random_device{}();
  tickferry::Runtime runtime{config};
  Server server{runtime, load_world(arguments.world)};
  const tickferry::Listener door =
      runtime.endpoint().listen("raknet://" + arguments.address + ':' + std::to_string(arguments.port));
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  door.set_status(ping_reply(0, config.limits.max_connections, server_id, door.port()));
  std::cout << "This server does not check Mojang's authority: anyone can log in, under any name.\n"
            << "listening on " << arguments.address << ':' << door.port() << " with "
            << runtime.snapshot().loops.size() << " loops" << std::endl;

  while (interrupted == 0 && server.departures() < arguments.visits) {
    const auto next_tick = std::chrono::steady_clock::now() + 50ms;
    server.tick();
    door.set_status(ping_reply(server.online(), config.limits.max_connections, server_id, door.port()));
    std::this_thread::sleep_until(next_tick);
  }
  server.kick_all();
  if (const std::size_t unsent = runtime.shutdown(2s).unsent_bytes; unsent > 0) {
    std::cout << "stopped with " << unsent << " bytes unsent\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  Arguments arguments;
  for (int index = 1; index < argc; index += 2) {
    if (index + 1 < argc && set_option(arguments, argv[index], argv[index + 1])) continue;
    std::cerr << "bedrock_server: bad option or value: " << argv[index] << '\n' << usage;
    return 2;
  }
  try {
    run(arguments);
  } catch (const std::exception& error) {
    std::cerr << "bedrock_server: " << error.what() << '\n';
    return 1;
  }
}
