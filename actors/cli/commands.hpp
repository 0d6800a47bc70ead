#pragma once
// Each add_*() registers one subcommand, whose callback does the work. A callback that returns means exit
// status 0; CLI::ValidationError means 2, and any other exception 1. main() prints the message.

namespace CLI {
class App;
}

namespace tickferry::cli {

void add_analyze(CLI::App& app);
void add_config(CLI::App& app);
void add_decode(CLI::App& app);
void add_demo(CLI::App& app);
void add_encode(CLI::App& app);
void add_inspect(CLI::App& app);
void add_keygen(CLI::App& app);
void add_timeline(CLI::App& app);
void add_token(CLI::App& app);
void add_top(CLI::App& app);

}  // namespace tickferry::cli
