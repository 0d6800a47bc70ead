#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "game/connection_state.hpp"
#include "http/routes.hpp"
#include "http/text.hpp"
#include "monitoring/inspector.hpp"
#include "runtime/runtime_state.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::detail::http {
namespace {

using Event = nlohmann::ordered_json;

std::unordered_map<ConnectionId, std::string> connection_names(Registry& registry) {
  std::unordered_map<ConnectionId, std::string> names;
  for (const auto& connection : registry.connections()) names[connection->id] = connection->name();
  for (const Registry::Ending& ending : registry.history().recent) names[ending.id] = ending.name;
  return names;
}

Event naming(const char* what, std::size_t thread, const std::string& name) {
  return {{"name", what}, {"ph", "M"}, {"pid", 1}, {"tid", thread}, {"args", {{"name", name}}}};
}

// Each event is printed on its own, because a tree of them all would take ten times the text's memory.
std::string timeline_to_json(const TimelineView& view, const RuntimeContext& runtime) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  auto names = connection_names(*runtime.registry);
  TimePoint origin = view.began;
  for (const TimelineView::Thread& thread : view.threads) {
    for (const Span& span : thread.contents.spans) origin = std::min(origin, span.began);
  }

  std::string text =
      R"({"displayTimeUnit":"ms","traceEvents":[)" + json_line(naming("process_name", 0, "tickferry"));
  std::size_t id = 0;
  for (const auto& [name, contents] : view.threads) {
    text += ',' + json_line(naming("thread_name", ++id,
                                   contents.full ? name + " (its oldest spans are cut)" : name));
    // A viewer takes the first of two spans that begin together for the outer one, which ended later.
    for (auto span = contents.spans.rbegin(); span != contents.spans.rend(); ++span) {
      std::string title = printable(span->name, 128);
      Event arguments = Event::object();
      if (span->type != no_packet_type) {
        title += ": " + packet_type_name(*runtime.config.get(), span->type);
        arguments["type"] = span->type;
      }
      if (span->connection != 0) {
        arguments["connection"] = span->connection;
        arguments["connection_name"] = names[span->connection];
      }
      if (span->count != 0) arguments["count"] = span->count;
      if (span->unfinished) arguments["unfinished"] = true;
      text += ',' + json_line({{"name", title},
                               {"ph", "X"},
                               {"pid", 1},
                               {"tid", id},
                               {"ts", Microseconds{span->began - origin}.count()},
                               {"dur", Microseconds{span->took}.count()},
                               {"args", arguments}});
    }
  }
  return text += "]}\n";
}

}  // namespace

Response answer_timeline(RuntimeState& runtime, const Request& request) {
  using namespace std::chrono_literals;
  const Duration kept = runtime.config->inspector.timeline;
  const auto asked = request.only_parameter("duration");
  const auto length = asked ? parse_duration(*asked) : kept > 0s ? kept : 2s;
  if (!length || (asked && (*length < 1ms || *length > 1min)))
    throw Refusal{400, "duration takes a time with a unit, from 1ms to 1min"};
  const auto view = runtime.timeline.view(*length);
  if (!view) throw Refusal{429, "a timeline is being recorded for another client", {{"Retry-After", "1"}}};
  return {200, timeline_to_json(*view, runtime)};
}

}  // namespace tickferry::detail::http
