#pragma once
// The `--format` of the subcommands that also take `--config`.
#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "tickferry/config.hpp"

namespace tickferry::cli {

inline void add_format_option(CLI::App& command, std::string& name, const std::string& help) {
  command.add_option("--format", name, help)
      ->check(CLI::IsMember{std::vector<std::string>{"bedrock", "nethernet", "native"}});
}

/// `--format` wins over the file, whose settings stay where that format has them.
inline void change_format(Config& config, const std::string& name) {
  CodecOptions& codec = config.codec;
  for (const Format format : {Format::bedrock, Format::nethernet, Format::native}) {
    if (to_string(format) != name || format == codec.format) continue;
    codec.format = format;
    if (codec.compression && !supports(format, *codec.compression)) codec.compression.reset();
    codec.cipher.reset();
    codec.id_byte = true;
    config.handshake = {};
  }
}

}  // namespace tickferry::cli
