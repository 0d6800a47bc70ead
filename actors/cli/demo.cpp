#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "commands.hpp"
#include "demo/phase.hpp"
#include "format_option.hpp"
#include "output.hpp"
#include "whole_number.hpp"

namespace tickferry::cli {
namespace {

struct DemoArguments {
  std::string config;
  std::string trace;
  std::string format;
  std::string transport = "enet";
  std::size_t players = 50;
  std::uint64_t ticks = 100;
  std::uint16_t port = 0;
  double stall = 0;
  bool json = false;
};

std::atomic<bool> interrupted{false};

void on_signal(int /*number*/) { interrupted = true; }

std::optional<Identity> server_identity(const Config& config, bool wanted) {
  const std::string& file = config.handshake.identity_file;
  if (!file.empty()) return Identity::load(std::u8string{file.begin(), file.end()});
  return wanted ? std::optional{Identity::generate()} : std::nullopt;
}

std::string as_json(const Plan& plan, const PhaseResult& inline_run, const PhaseResult& offloaded) {
  using Json = nlohmann::ordered_json;
  const auto figures = [](const PhaseResult& result) {
    return Json{{"game_us_per_tick", std::round(result.median_us * 100) / 100},
                {"game_us_per_tick_p99", std::round(result.p99_us * 100) / 100},
                {"wire_bytes", result.wire_bytes},
                {"packets_verified", result.packets_verified}};
  };
  const Json report{{"players", plan.players},
                    {"ticks", plan.ticks},
                    {"transport", plan.transport},
                    {"secure_handshake", plan.identity.has_value()},
                    {"packets_sent", inline_run.packets_sent + offloaded.packets_sent},
                    {"packets_verified", inline_run.packets_verified + offloaded.packets_verified},
                    {"inline", figures(inline_run)},
                    {"offloaded", figures(offloaded)}};
  return report.dump(2) + "\n";
}

std::string as_table(const Plan& plan, const PhaseResult& inline_run, const PhaseResult& offloaded) {
  std::ostringstream table;
  table << std::fixed << std::setprecision(1) << '\n'
        << plan.players << " players, " << plan.ticks << " ticks\n";
  if (plan.identity) {
    table << "Each player connected " << (plan.transport == "quic" ? "over QUIC" : "by the secure handshake")
          << ", to the server key\n"
          << plan.identity->public_key().to_string() << "\n\n";
  }
  const auto row = [&](const char* name, const auto& first, const auto& second) {
    table << std::left << std::setw(34) << name << std::right << std::setw(14) << first << std::setw(14)
          << second << '\n';
  };
  row("", "inline", "offloaded");
  row("game thread per tick, median (us)", inline_run.median_us, offloaded.median_us);
  row("game thread per tick, p99 (us)", inline_run.p99_us, offloaded.p99_us);
  row("bytes on the wire", inline_run.wire_bytes, offloaded.wire_bytes);
  row("packets verified", inline_run.packets_verified, offloaded.packets_verified);
  table << "\nInline, a tick costs the game thread " << inline_run.median_us / offloaded.median_us
        << " times as much.\n";
  return table.str();
}

void demo(const DemoArguments& arguments, bool has_config, bool has_trace) {
  if (!(arguments.stall >= 0 && arguments.stall <= 3600)) {
    throw CLI::ValidationError{"--stall", "a stall lasts 0 to 3600 seconds"};
  }
  const bool over_quic = arguments.transport == "quic";
  if (over_quic && !arguments.format.empty() && arguments.format != "native")
    throw CLI::ValidationError{"--format",
                               "over QUIC the format is native; use --transport enet for this one"};
  const std::string format = over_quic ? "native" : arguments.format;
  Config config = has_config ? Config::load(arguments.config) : Config{};
  change_format(config, format);
  if (!config.codec.format.is_set()) config.codec.format = Format::bedrock;  // it plays such a server
  config.handshake.server_key.clear();  // its clients connect to its own server
  const Script world{has_trace ? load_trace(arguments.trace) : simulate_world()};
  const Script input{simulate_input()};
  name_packet_types(config, has_trace ? &world : nullptr);
  const Plan plan{world,
                  input,
                  arguments.players,
                  arguments.ticks,
                  server_identity(config, format == "native"),
                  arguments.transport};
  if (!config.network.async) std::cerr << "network.async is false, so the offloaded run is inline too\n";
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);

  PhaseOptions inline_options{"inline", config, arguments.port};
  inline_options.config.network.async = false;
  const PhaseResult inline_run = run_phase(plan, inline_options, interrupted);
  const PhaseResult offloaded =
      run_phase(plan, {"offloaded", config, arguments.port, std::chrono::duration<double>{arguments.stall}},
                interrupted);
  print(arguments.json ? as_json(plan, inline_run, offloaded) : as_table(plan, inline_run, offloaded));
}

}  // namespace

void add_demo(CLI::App& app) {
  const auto arguments = std::make_shared<DemoArguments>();
  CLI::App* command =
      app.add_subcommand("demo", "Run a small server on 127.0.0.1, inline and then offloaded");
  const auto* config = command->add_option("--config", arguments->config, "The server's TOML file");
  const auto* trace =
      command->add_option("--trace", arguments->trace, "Send this trace, and not the simulation");
  add_format_option(*command, arguments->format,
                    "In place of the configuration's; native is played over the secure handshake");
  command->add_option("--transport", arguments->transport, "quic is played in the native format")
      ->capture_default_str()
      ->check(CLI::IsMember{std::vector<std::string>{"enet", "quic"}});
  command->add_option("--players", arguments->players)
      ->capture_default_str()
      ->transform(whole_number(1, 4000));
  command->add_option("--ticks", arguments->ticks, "In each run, at 20 a second")
      ->capture_default_str()
      ->transform(whole_number(1, 10'000'000));
  command->add_option("--port", arguments->port, "The server's UDP port; by default, any free one")
      ->transform(whole_number(0, 65535));
  command->add_option("--stall", arguments->stall,
                      "Block the game thread once for this many seconds. It waits for the offloaded phase, "
                      "which follows the inline one");
  command->add_flag("--json", arguments->json, "Print the result as JSON");
  command->callback([=] { demo(*arguments, config->count() != 0, trace->count() != 0); });
}

}  // namespace tickferry::cli
