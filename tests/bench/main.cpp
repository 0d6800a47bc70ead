#include <CLI/CLI.hpp>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "suites.hpp"
#include "trace.hpp"

namespace {

using namespace tickferry;

struct Suite {
  bench::Results (*run)(const bench::Workload&);
  std::size_t connections;
  std::size_t ticks;
  std::size_t made_up_packets;  // in a tick, when there is no trace
  std::size_t made_up_size;
};

const std::map<std::string, Suite>& suites() {
  static const std::map<std::string, Suite> all{{"send", {bench::run_send, 200, 150, 100, 24}},
                                                {"send_runs", {bench::run_send_runs, 200, 150, 100, 24}},
                                                {"bindings", {bench::run_bindings, 200, 150, 100, 24}},
                                                {"hooked", {bench::run_hooked, 200, 150, 100, 24}},
                                                {"splice", {bench::run_splice, 200, 150, 100, 24}},
                                                {"crowd", {bench::run_crowd, 200, 150, 100, 24}},
                                                {"chunks", {bench::run_chunks, 200, 100, 4, 12'000}},
                                                {"udp", {bench::run_udp, 200, 150, 100, 24}},
                                                {"receive", {bench::run_receive, 1000, 400, 1, 96}},
                                                {"broadcast", {bench::run_broadcast, 100, 33, 4, 12'000}},
                                                {"drain", {bench::run_drain, 1, 41, 1, 1}},
                                                {"span", {bench::run_span, 1, 41, 1, 1}},
                                                {"idle", {bench::run_idle, 10'000, 100, 100, 24}},
                                                {"lossy", {bench::run_lossy, 8, 360, 1, 1}},
                                                {"links", {bench::run_links, 3, 720, 1, 1}},
#ifndef _WIN32
                                                {"quic", {bench::run_quic, 200, 60, 1, 1}},
                                                {"quic_reliable", {bench::run_quic_reliable, 200, 60, 1, 1}},
#endif
                                                {"storm", {bench::run_storm, 4000, 60, 1, 1}},
                                                {"join", {bench::run_join, 1000, 15, 1, 1}},
                                                {"latency", {bench::run_latency, 200, 100, 100, 24}}};
  return all;
}

/// Packets of varied size, whose bytes compress about as well as game state does.
cli::Trace made_up_trace(const Suite& suite) {
  std::minstd_rand random{1};
  cli::Trace trace;
  trace.ticks.resize(64);
  for (cli::TraceTick& tick : trace.ticks) {
    tick.packets.resize(suite.made_up_packets);
    for (Bytes& packet : tick.packets) {
      packet.resize(suite.made_up_size / 2 + 1 + random() % suite.made_up_size);
      for (std::uint8_t& byte : packet) byte = static_cast<std::uint8_t>(random() % 3 == 0 ? random() : 0);
    }
  }
  return trace;
}

std::string compressor_in(const std::string& suite_name, const std::string& design) {
  if (design.starts_with("gns")) return "";
  return std::set<std::string>{"lossy", "join", "links", "quic", "quic_reliable", "storm"}.contains(
             suite_name)
             ? "LZ4"
             : bench::compressor_of(design);
}

void print_text(const std::string& suite_name, const bench::Results& results) {
  for (const auto& [design, figures] : results) {
    std::cout << design << "  " << compressor_in(suite_name, design) << '\n'
              << std::fixed << std::setprecision(2);
    for (const auto& [figure, value] : figures) {
      std::cout << "  " << std::left << std::setw(24) << figure << std::right << std::setw(16) << value
                << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::string suite_name;
  std::string trace_file;
  bool json = false;
  bench::Workload workload;
  CLI::App app{"Measures tickferry beside other designs, in one run. docs/performance.md has the method."};
  app.add_option("suite", suite_name)->required()->check(CLI::IsMember(suites()));
  app.add_option("--trace", trace_file, "Traffic to play; without it, traffic is made up");
  app.add_option("--connections", workload.connections, "For links: runs")->check(CLI::Range(1, 1'000'000));
  app.add_option("--ticks", workload.ticks, "For drain, span and join: rounds")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--loops", workload.loops, "Workers of each design")->check(CLI::Range(1, 256));
  app.add_option("--designs", workload.designs, "Only these, with commas between")->delimiter(',');
  app.add_option("--rust-design", workload.rust_design,
                 "For bindings: the library built from tests/bench/rust");
  app.add_flag("--json", json);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  try {
    const Suite& suite = suites().at(suite_name);
    const cli::Trace trace = trace_file.empty() ? made_up_trace(suite) : cli::load_trace(trace_file);
    for (const cli::TraceTick& tick : trace.ticks)
      workload.recording.emplace_back(tick.packets.begin(), tick.packets.end());
    if (workload.connections == 0) workload.connections = suite.connections;
    if (workload.ticks == 0) {
      workload.ticks = suite.ticks;
      workload.max_seconds = 22;  // whatever the trace
    }
    const bench::Results results = suite.run(workload);
    if (json) {
      std::map<std::string, std::string> compressors;
      for (const auto& [design, figures] : results) compressors[design] = compressor_in(suite_name, design);
      std::cout << nlohmann::json{{"designs", results}, {"compressors", compressors}}.dump() << '\n';
    } else {
      print_text(suite_name, results);
    }
  } catch (const std::exception& error) {
    std::cerr << "tickferry-bench: " << error.what() << '\n';
    return 1;
  }
}
