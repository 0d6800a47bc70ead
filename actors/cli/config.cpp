#include "tickferry/config.hpp"

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "commands.hpp"
#include "output.hpp"

namespace tickferry::cli {

void add_config(CLI::App& app) {
  const auto file = std::make_shared<std::string>();
  CLI::App* config = app.add_subcommand("config", "Work with a configuration file")->require_subcommand(1);
  CLI::App* check = config->add_subcommand("check", "Print the effective configuration, or each problem");
  check->add_option("FILE", *file, "A TOML file")->required();
  check->callback([file] { print(Config::load(*file).to_toml()); });
}

}  // namespace tickferry::cli
