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

/// Each connection is at its own place in the trace, and each of its packets differs in some bytes from
/// everyone else's. The sends to different connections are interleaved.
Results run_send(const Workload& workload);
/// As `send`, but not interleaved.
Results run_send_runs(const Workload& workload);
/// As `send`, from C++, through the C interface and through the Rust crate.
Results run_bindings(const Workload& workload);
/// As `send`, with one send hook that counts chat packets.
Results run_hooked(const Workload& workload);
/// As `hooked`, through the stand-in server's peer chain, with one input from each client in each tick.
Results run_splice(const Workload& workload);
/// Nine packets in ten go to everyone, for us through one group.
Results run_crowd(const Workload& workload);
/// Each connection gets the same chunks by plain sends, in a tick that it shares with several others.
Results run_chunks(const Workload& workload);
/// As `send`, over ENet on loopback, with one input from each player in each tick. The players do not count.
Results run_udp(const Workload& workload);
/// Every packet goes to everyone, by broadcast().
Results run_broadcast(const Workload& workload);
/// Another thread feeds each connection a tick's frame, and then the game drains.
Results run_receive(const Workload& workload);
/// As `send`, in real time. Each connection is fed a frame 5 ms before the drain, and each frame that is
/// sent is timed from the start of the flush.
Results run_latency(const Workload& workload);
/// Counts heap bytes after each connection has sent a tick of play and received a packet.
Results run_idle(const Workload& workload);
/// Two threads on different cores pass requests. The median of 41 rounds. The crate has the same suite.
Results run_drain(const Workload& workload);
/// Empty spans inside a tick, under 64 names in turn, from C++ and from C. The median of `ticks` rounds.
Results run_span(const Workload& workload);
/// In real time, with a seeded relay for each player. A packet's age is read just before the next is sent.
Results run_lossy(const Workload& workload);
/// Counts open(), and every drain and flush until each first packet is delivered. The median of 15 rounds.
Results run_join(const Workload& workload);
/// In real time, through a relay that plays the link. The median of three seeded runs of 12 s, with ages
/// read as in `lossy` after the first 3 s. `gns_told` is told 95% of the rate, and has buffers of 16 MiB.
Results run_links(const Workload& workload);
/// In real time, with unreliable packets and the players in another process. The median of three rounds of
/// 60 ticks. Times include the kernel's delivery, and bytes the IP headers. ENet has the secure handshake.
Results run_quic(const Workload& workload);
Results run_quic_reliable(const Workload& workload);
/// A player has joined when its one packet has come back. The clients share the server's cores, and the heap
/// is counted 3 s later.
Results run_storm(const Workload& workload);

/// Those of a suite's designs that the workload asks for. Throws if that is none.
std::vector<std::string> chosen_designs(const Workload& workload, std::vector<std::string> all);

/// With its level. Empty for a design that compresses nothing.
std::string compressor_of(const std::string& design);

}  // namespace tickferry::bench
