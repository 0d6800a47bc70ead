#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <memory>
#include <regex>
#include <stdexcept>
#include <string>
#include <system_error>

#include "commands.hpp"
#include "output.hpp"
#include "platform/private_file.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::cli {
namespace {

struct KeygenArguments {
  std::string file;
  bool show = false;
};

std::string check_name(const std::string& name) {
  // Or the message about a missing file would quote it.
  if (std::regex_search(name, std::regex{"tickferry-identity-[0-9]:"}))
    return "this is an identity; name its file";
  return name.empty() || name == "-" ? "name a file; an identity does not pass through standard streams" : "";
}

void keygen(const KeygenArguments& arguments) {
  const std::string& name = arguments.file;
  const std::filesystem::path file{std::u8string{name.begin(), name.end()}};
  if (arguments.show) return print(Identity::load(file).public_key().to_string() + '\n');

  const Identity identity = Identity::generate();
  const std::error_code error = detail::platform::create_private_file(file, identity.to_secret_text());
  if (error == std::errc::file_exists) {
    throw std::runtime_error{name + " exists, and is left as it is; --show prints an identity's public key"};
  }
  if (error) throw std::system_error{error, "cannot create " + name};
  std::cerr
      << "Keep " << name << " secret, and name it as identity_file in the server's [handshake].\n"
      << "It serves every transport, QUIC too. Clients need only the public key, as their server_key.\n";
  print(identity.public_key().to_string() + '\n');
}

}  // namespace

void add_keygen(CLI::App& app) {
  const auto arguments = std::make_shared<KeygenArguments>();
  CLI::App* command = app.add_subcommand("keygen", "Make a server's identity, and print its public key");
  command->add_option("FILE", arguments->file, "A new file, which only its owner can read")
      ->required()
      ->check(check_name);
  command->add_flag("--show", arguments->show, "Print the public key of the identity that is in FILE");
  command->callback([arguments] { keygen(*arguments); });
}

}  // namespace tickferry::cli
