// The arguments of `inspect`, `top` and `timeline`.
#include <CLI/CLI.hpp>
#include <memory>
#include <stdexcept>
#include <string>

#include "commands.hpp"
#include "http/snapshot_json.hpp"
#include "inspect/render.hpp"
#include "inspect/timeline.hpp"
#include "inspect/top.hpp"
#include "output.hpp"
#include "support/log.hpp"
#include "tickferry/detail/config_values.hpp"
#include "whole_number.hpp"

namespace tickferry::cli {
namespace {

/// Also takes an address as a browser shows it.
std::string check_address(std::string& text) {
  if (text.starts_with("http://")) text = text.substr(7, text.find('/', 7) - 7);
  const auto address = detail::parse_address(text);
  return address && address->port != 0
             ? ""
             : "'" + detail::printable(text) + "' is not HOST:PORT, or a port on 127.0.0.1";
}

void add_time(CLI::App& command, const std::string& name, Duration& target, const std::string& help,
              const char* longest = "1h") {
  const auto store = [name, &target, longest](const std::string& text) {
    const auto time = detail::parse_duration(text);
    if (!time || *time < std::chrono::milliseconds{10} || *time > detail::parse_duration(longest)) {
      throw CLI::ValidationError{name, std::string{"give a time with a unit, from 10ms to "} + longest};
    }
    target = *time;
  };
  command.add_option_function<std::string>(name, store, help)->type_name("TIME");
}

CLI::Option* add_token_file(CLI::App& command, std::string& file) {
  return command.add_option("--token-file", file,
                            "Holds the bearer token (default: the variable TICKFERRY_TOKEN)");
}

void add_one_address(CLI::App& command, std::string& address) {
  command.add_option("ADDRESS", address, "The server's inspector, as HOST:PORT")
      ->required()
      ->transform(CLI::Validator{check_address, ""});
}

void add_source_options(CLI::App& command, SourceOptions& options) {
  add_time(command, "--timeout", options.timeout, "For each answer (default 3s)");
  auto* token = add_token_file(command, options.token_file);
  auto* ca =
      command.add_option("--ca", options.remote.ca_file, "Ask a [remote] port over mutual TLS, with this CA");
  auto* certificate =
      command.add_option("--cert", options.remote.certificate_file, "This client's certificate");
  auto* key = command.add_option("--key", options.remote.key_file, "This client's private key");
  ca->needs(certificate, key)->excludes(token);
  certificate->needs(ca);
  key->needs(ca);
}

struct InspectOptions {
  std::string address;
  SourceOptions source;
  bool json = false;
};

void run_inspect(const InspectOptions& options) {
  const detail::platform::Event never_raised;
  const Source source = make_source(options.address, options.source, never_raised);
  Snapshot snapshot;
  try {
    snapshot = source();
  } catch (const std::exception& error) {
    throw std::runtime_error{options.address + ": " + detail::printable(error.what())};
  }
  print(options.json ? detail::http::snapshot_to_json(snapshot) : render_fields(snapshot));
}

}  // namespace

void add_inspect(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App* command = app.add_subcommand("inspect", "Print one snapshot of a running server");
  add_one_address(*command, options->address);
  command->add_flag("--json", options->json, "Print JSON");
  add_source_options(*command, options->source);
  command->callback([options] { run_inspect(*options); });
}

void add_timeline(CLI::App& app) {
  const auto options = std::make_shared<TimelineOptions>();
  CLI::App* command =
      app.add_subcommand("timeline", "Fetch what each thread of a running server did, for Perfetto");
  add_one_address(*command, options->address);
  add_time(*command, "--duration", options->duration,
           "How much to fetch (default: all that the server keeps, or else 2s)", "1min");
  command->add_option("--output", options->output, "Write this file, and not standard output");
  add_time(*command, "--timeout", options->timeout, "For the answer, beyond the duration (default 3s)");
  add_token_file(*command, options->token_file);
  command->callback([options] { run_timeline(*options); });
}

void add_top(CLI::App& app) {
  const auto options = std::make_shared<TopOptions>();
  CLI::App* command = app.add_subcommand("top", "Watch running servers; q quits");
  command->add_option("ADDRESS", options->addresses, "Each server's inspector, as HOST:PORT")
      ->required()
      ->transform(CLI::Validator{check_address, ""});
  add_time(*command, "--interval", options->interval, "Between snapshots (default 1s)");
  command
      ->add_option("--count", options->count, "Print this many frames as plain text (default when piped: 1)")
      ->transform(whole_number(1, 1'000'000'000));
  add_source_options(*command, options->source);
  command->callback([options] { run_top(*options); });
}

}  // namespace tickferry::cli
