// The cost of marking a span.
#include <array>
#include <memory>
#include <stdexcept>

#include "measure.hpp"
#include "suites.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/tickferry.h"

namespace tickferry::bench {
namespace {

constexpr std::size_t spans_per_round = 200'000;

/// `mark` gets each of 64 names in turn.
template <class Mark>
double span_ns(const Mark& mark) {
  std::array<std::string, 64> names;
  for (std::size_t index = 0; index < names.size(); ++index)
    names[index] = "update_system_" + std::to_string(index);
  const double began = thread_cpu_us();
  for (std::size_t count = 0; count < spans_per_round; ++count) mark(names[count % names.size()]);
  return (thread_cpu_us() - began) * 1e3 / spans_per_round;
}

void require_ok(tickferry_result result) {
  if (result < 0) throw std::runtime_error{tickferry_error_message()};
}

}  // namespace

Results run_span(const Workload& workload) {
  Runtime runtime;
  Endpoint& game = runtime.endpoint();
  tickferry_runtime* made = nullptr;
  require_ok(tickferry_runtime_create(nullptr, &made));
  const std::unique_ptr<tickferry_runtime, decltype(&tickferry_runtime_destroy)> c_runtime{
      made, tickferry_runtime_destroy};
  tickferry_endpoint* c_game = nullptr;
  require_ok(tickferry_runtime_endpoint(made, nullptr, &c_game));

  Samples from_cpp;
  Samples from_c;
  for (std::size_t round = 0; round < workload.ticks; ++round) {
    ScopedSpan tick = game.begin_tick();
    from_cpp.add(span_ns([&](const std::string& name) { const auto span = game.span(name); }));
    tick.end();
    require_ok(tickferry_endpoint_begin_tick(c_game, TICKFERRY_NEXT_TICK, nullptr));
    from_c.add(span_ns([&](const std::string& name) {
      std::uint64_t span = 0;
      require_ok(tickferry_endpoint_begin_span(c_game, name.data(), name.size(), &span));
      require_ok(tickferry_endpoint_end_span(c_game, span));
    }));
  }

  const Snapshot snapshot = runtime.snapshot();
  std::uint64_t counted = 0;
  for (const SpanSnapshot& span : snapshot.sites.at(0).spans) counted += span.runs;
  if (counted != spans_per_round * workload.ticks) throw std::runtime_error{"not every span was counted"};
  return {{"tickferry", {{"span_ns", from_cpp.median()}}}, {"tickferry_c", {{"span_ns", from_c.median()}}}};
}

}  // namespace tickferry::bench
