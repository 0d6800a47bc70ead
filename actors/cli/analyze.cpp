#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include "analyze/progress.hpp"
#include "analyze/report.hpp"
#include "commands.hpp"
#include "format_option.hpp"
#include "output.hpp"
#include "platform/console.hpp"

namespace tickferry::cli {
namespace {

struct AnalyzeArguments {
  std::string trace;
  std::string config;
  std::string format;
  bool whole = false;
  bool json = false;
};

Analysis analyze(const AnalyzeArguments& arguments, bool has_config) {
  // The highest levels take a second for a few MiB, so the largest trace would take minutes.
  constexpr std::size_t sample_bytes = 8 * Limits::MiB;
  using std::chrono::steady_clock;
  Progress progress{std::cerr, detail::platform::errors_go_to_terminal(), steady_clock::now()};
  Analysis analysis;
  if (has_config) {
    analysis.config = Config::load(arguments.config);
    analysis.current = analysis.config.codec.compression_options();
  }
  change_format(analysis.config, arguments.format);
  analysis.workload = load_workload(arguments.trace, analysis.config);
  Batches& batches = analysis.workload.batches;
  if (!arguments.whole) batches = sample_of(std::move(batches), sample_bytes);
  analysis.trials = try_compressors(
      batches, analysis.config, [&](const std::string& text) { progress.report(text, steady_clock::now()); });
  return analysis;
}

}  // namespace

void add_analyze(CLI::App& app) {
  const auto arguments = std::make_shared<AnalyzeArguments>();
  CLI::App* command =
      app.add_subcommand("analyze", "Show a trace's packet types, and try each compressor on it");
  command->add_option("TRACE", arguments->trace, "A trace, such as one file of a recording")->required();
  const auto* config = command->add_option(
      "--config", arguments->config, "The server's TOML file, for its codec and its names of packet types");
  add_format_option(*command, arguments->format,
                    "How types are read (default: the configuration's, or bedrock)");
  command->add_flag("--whole", arguments->whole, "Compress all of a large trace, and not a sample of 8 MiB");
  command->add_flag("--json", arguments->json, "Print the result as JSON");
  command->callback([=] {
    const Analysis analysis = analyze(*arguments, config->count() != 0);
    print(arguments->json ? analysis_as_json(analysis) : analysis_as_text(analysis));
  });
}

}  // namespace tickferry::cli
