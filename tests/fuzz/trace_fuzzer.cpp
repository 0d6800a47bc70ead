#include <cstdlib>

#include "trace.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry::cli;
  try {
    const Trace trace = parse_trace({data, size});
    std::size_t accounted = 0;
    const TraceTick* previous = nullptr;
    for (const TraceTick& tick : trace.ticks) {
      if (tick.packets.empty() || (previous != nullptr && previous->number >= tick.number)) std::abort();
      for (const auto& packet : tick.packets) accounted += 8 + packet.size();
      previous = &tick;
    }
    if (trace.ticks.empty() || accounted != size || trace.bytes + 8 * trace.packets != size) std::abort();
  } catch (const TraceError&) {
    return 0;  // the only way to refuse
  }
  return 0;
}
