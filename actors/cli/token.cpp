#include "tickferry/token.hpp"

#include <CLI/CLI.hpp>
#include <memory>
#include <stdexcept>
#include <string>

#include "commands.hpp"
#include "output.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {
namespace {

struct TokenArguments {
  std::string key_file;
  TokenOptions options;
};

void issue_token(const TokenArguments& arguments) {
  const TokenKey key = TokenKey::load(std::u8string{arguments.key_file.begin(), arguments.key_file.end()});
  try {
    print(key.issue(arguments.options) + '\n');
  } catch (const std::invalid_argument& error) {
    throw CLI::ValidationError{error.what()};
  }
}

}  // namespace

void add_token(CLI::App& app) {
  const auto arguments = std::make_shared<TokenArguments>();
  TokenOptions& options = arguments->options;
  CLI::App* command = app.add_subcommand("token", "Print a token that lets one player in, once");
  command->add_option("KEY_FILE", arguments->key_file, "A shared secret, or a PEM private key on P-256")
      ->required();
  command->add_option("--subject", options.subject, "Who the player is")->required();
  command->add_option("--audience", options.audience, "The audience of the listener that it is for")
      ->required();
  const auto store_lifetime = [&options](const std::string& text) {
    const auto time = detail::parse_duration(text);
    if (!time) throw CLI::ValidationError{"--lifetime", "give a time with a unit, such as 90s or 10min"};
    options.lifetime = *time;
  };
  command->add_option_function<std::string>("--lifetime", store_lifetime, "Until it expires (default 60s)")
      ->type_name("TIME");
  command->add_option("--claims", options.claims, "Further claims, as an object")->type_name("JSON");
  command->callback([arguments] { issue_token(*arguments); });
}

}  // namespace tickferry::cli
