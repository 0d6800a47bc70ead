#pragma once
#include <cstddef>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "traffic.hpp"

namespace tickferry::bench {

/// Design, then figure.
using Results = std::map<std::string, std::map<std::string, double>>;

struct Workload {
  Recording recording;
  std::size_t connections = 0;
  std::size_t ticks = 0;
  double max_seconds = std::numeric_limits<double>::infinity();  // ends a suite before its ticks do
  std::size_t loops = 1;
  std::vector<std::string> designs;  // empty: all that the suite has
  std::string rust_design{};
};

Results run_send(const Workload& workload);
Results run_send_runs(const Workload& workload);
Results run_bindings(const Workload& workload);
Results run_hooked(const Workload& workload);
Results run_splice(const Workload& workload);
Results run_crowd(const Workload& workload);
Results run_chunks(const Workload& workload);
Results run_udp(const Workload& workload);
Results run_broadcast(const Workload& workload);
Results run_receive(const Workload& workload);
Results run_latency(const Workload& workload);
Results run_idle(const Workload& workload);
Results run_drain(const Workload& workload);
Results run_lossy(const Workload& workload);
Results run_join(const Workload& workload);
Results run_links(const Workload& workload);
Results run_quic(const Workload& workload);
Results run_quic_reliable(const Workload& workload);
Results run_storm(const Workload& workload);

/// Those of a suite's designs that the workload asks for. Throws if that is none.
std::vector<std::string> chosen_designs(const Workload& workload, std::vector<std::string> all);

/// With its level. Empty for a design that compresses nothing.
std::string compressor_of(const std::string& design);

}  // namespace tickferry::bench
