#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "commands.hpp"
#include "output.hpp"
#include "platform/console.hpp"

namespace {

constexpr int exit_failed = 1;
constexpr int exit_bad_usage = 2;

int run(int argc, char** argv) {
  using namespace tickferry::cli;
  CLI::App app{"Runs a game's packet codecs off its thread, and carries requests onto it.", "tickferry"};
  app.set_version_flag("--version", "tickferry " TICKFERRY_VERSION);
  app.require_subcommand(0, 1);
  add_demo(app);
  add_decode(app);
  add_encode(app);
  add_config(app);
  add_keygen(app);
  add_token(app);
  add_inspect(app);
  add_top(app);
  add_timeline(app);
  add_analyze(app);

  int status = 0;
  try {
    app.parse(argc, argv);
    // Checked here, so that a misspelt subcommand is named and not reported as a missing one.
    if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      status = exit_bad_usage;
    }
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) != 0) status = exit_bad_usage;
  }
  flush_output();
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  tickferry::detail::platform::prepare_standard_streams();
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tickferry: " << error.what() << '\n';
    return exit_failed;
  }
}
