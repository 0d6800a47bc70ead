// The arguments of `inspect`, `top` and `timeline`.
#include <CLI/CLI.hpp>
#include <memory>
#include <stdexcept>
#include <string>

#include "commands.hpp"
#include "http/snapshot_json.hpp"
#include "inspect/http_client.hpp"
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
  const std::size_t start = text.starts_with(https_prefix) ? https_prefix.size() : 0;
  if (start != 0) text = text.substr(0, text.find('/', start));
  if (start != 0 && (text.find(':', start) == std::string::npos || text.ends_with(']'))) text += ":443";
  const auto address = detail::parse_address(text.substr(start));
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

CLI::Option* add_ca_file(CLI::App& command, std::string& file) {
  // Otherwise a forgotten https:// would send the token in the clear.
  const auto check_use = [&command](const std::string& /*file*/) -> std::string {
    const CLI::Option* const certificate = command.get_option_no_throw("--cert");
    for (const std::string& address : command.get_option("ADDRESS")->results()) {
      if (!address.starts_with(https_prefix) && (certificate == nullptr || certificate->empty()))
        return certificate == nullptr ? "it requires an https:// address"
                                      : "it requires https:// addresses, or --cert and --key";
    }
    return "";
  };
  return command
      .add_option("--ca", file, "The CA of the server's certificate (default for https: the system's)")
      ->check(check_use);
}

void add_one_address(CLI::App& command, std::string& address) {
  command.add_option("ADDRESS", address, "The server's inspector, as HOST:PORT or https://HOST:PORT")
      ->required()
      ->transform(CLI::Validator{check_address, ""});
}

void add_source_options(CLI::App& command, SourceOptions& options) {
  add_time(command, "--timeout", options.timeout, "For each answer (default 3s)");
  auto* token = add_token_file(command, options.token_file);
  auto* ca = add_ca_file(command, options.remote.ca_file);
  auto* certificate = command.add_option("--cert", options.remote.certificate_file,
                                         "Ask a [remote] port over mutual TLS, with this certificate");
  auto* key = command.add_option("--key", options.remote.key_file, "This client's private key");
  certificate->needs(ca, key)->excludes(token);
  key->needs(certificate);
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
    snapshot = source(std::nullopt);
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
  add_ca_file(*command, options->ca_file);
  command->callback([options] { run_timeline(*options); });
}

void add_top(CLI::App& app) {
  const auto options = std::make_shared<TopOptions>();
  CLI::App* command = app.add_subcommand("top", "Watch running servers; q quits");
  command
      ->add_option("ADDRESS", options->addresses,
                   "Each server's inspector, as HOST:PORT or https://HOST:PORT")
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
