#include "http/history_route.hpp"

#include <fmt/format.h>

#include <new>
#include <nlohmann/json.hpp>

#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

double uptime_asked(const Request& request) {
  const auto asked = request.only_parameter("since");
  if (!asked) return 0;
  const auto number = nlohmann::json::parse(*asked, nullptr, false);
  if (!number.is_number()) throw Refusal{400, "since takes an uptime in seconds, such as 12.5"};
  return number.get<double>();
}

std::string runs_to_json(const char* name, const History::Runs& runs) {
  return fmt::format(R"("{0}s":{1},"{0}_mean_seconds":{2:.4g},"{0}_max_seconds":{3:.4g})", name, runs.count,
                     runs.count != 0 ? runs.total_seconds / static_cast<double>(runs.count) : 0,
                     runs.max_seconds);
}

// Rounded, which halves the text. Not the uptime, since a client gives that back.
std::string sample_to_json(const History::Sample& sample) {
  return fmt::format(
      R"({{"uptime_seconds":{},"seconds":{:.3f},{},{},"loop_shares":[{:.3g}],"out_bytes_per_second":{:.0f},)"
      R"("in_bytes_per_second":{:.0f},"connections":{},"stall_seconds":{:.4g}}})",
      sample.uptime_seconds, sample.seconds, runs_to_json("tick", sample.ticks),
      runs_to_json("drain", sample.drains), fmt::join(sample.loop_shares, ","),
      static_cast<double>(sample.out_bytes) / sample.seconds,
      static_cast<double>(sample.in_bytes) / sample.seconds, sample.connections, sample.stall_seconds);
}

}  // namespace

HistoryRoute::HistoryRoute(RuntimeState& runtime)
    : runtime_{runtime},
      history_{runtime.inspector, runtime.endpoints},
      timer_{runtime.shared.clock, runtime.log} {
  timer_.expire_at(runtime.shared.now());
  timer_.start([this] {
    const TimePoint now = runtime_.shared.now();
    try {
      history_.look(now);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next sample covers this time too
    }
    return after(now, std::chrono::milliseconds{250});
  });
}

Response HistoryRoute::answer(const Request& request) const {
  std::string samples;
  for (const History::Sample& sample : history_.since(uptime_asked(request)))
    samples.append(samples.empty() ? "" : ",\n").append(sample_to_json(sample));
  return {200, fmt::format("{{\"uptime_seconds\":{},\"unix_seconds\":{:.3f},\"samples\":[{}]}}\n",
                           seconds(elapsed(runtime_.inspector.started(), runtime_.shared.now())),
                           unix_seconds(), samples)};
}

}  // namespace tickferry::detail::http
