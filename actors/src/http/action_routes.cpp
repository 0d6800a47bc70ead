// What an operator can do to a running server.
#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "game/connection_state.hpp"
#include "http/operation_routes.hpp"
#include "http/places.hpp"
#include "http/routes.hpp"
#include "http/text.hpp"
#include "runtime/operator_close.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

constexpr std::string_view connections_path = "/connections/";
constexpr std::string_view listeners_path = "/listeners/";
constexpr std::size_t max_reason_bytes = 128;  // all that a goodbye carries to the peer

/// What stands between `prefix` and `verb` in the path of a POST. It may hold slashes.
std::string_view subject_of(const Request& request, std::string_view prefix, std::string_view verb) {
  const std::string_view rest = std::string_view{request.path}.substr(prefix.size());
  if (!rest.ends_with(verb))
    throw Refusal{404, "the actions are /connections/ID/close, /listeners/NAME/stop and /recordings/ID"};
  if (request.method != "POST") throw Refusal{405, "this action takes POST", {{"Allow", "POST"}}};
  if (!request.parameters.empty()) throw Refusal{400, "this action takes no query parameter"};
  return rest.substr(0, rest.size() - verb.size());
}

std::string reason_in(std::string_view body, std::size_t max_depth) {
  if (body.empty()) return {};
  body = without_bom(body);
  if (const auto fault = json_fault(body, max_depth))
    throw Refusal{400, "the body's JSON is refused: " + *fault};
  const auto document = nlohmann::json::parse(body);
  if (document.is_object() && document.empty()) return {};
  if (document.size() != 1 || !document.contains("reason") || !document.at("reason").is_string())
    throw Refusal{400, R"(the body is empty, or {"reason": "text"})"};
  auto reason = document.at("reason").get<std::string>();
  if (reason.size() > max_reason_bytes)
    throw Refusal{400, fmt::format("the reason is longer than {} bytes", max_reason_bytes)};
  return reason;
}

std::string why_unfinished(const OperatorClose& close) {
  const char* const no_effect = "so this request has not closed the connection and never will";
  switch (close.status.outcome) {
    case Outcome::timed_out:
      return fmt::format("the game thread of site {} did not get to it within operations.timeout, {}",
                         close.site, no_effect);
    case Outcome::still_running:
      return fmt::format(
          "the game thread of site {} has begun to close it, and had not returned within "
          "operations.timeout",
          close.site);
    case Outcome::closed: return fmt::format("site {} has closed, {}", close.site, no_effect);
    default: return close.status.error;
  }
}

std::string name_for_log(Registry& registry, ConnectionId id) {
  const auto connection = registry.find(id);
  const std::string name = connection ? connection->name() : "";
  return name.empty() ? std::to_string(id) : fmt::format("{} ({})", id, name);
}

Response close_connection(RuntimeState& runtime, Places& places, const Request& request) {
  const ConnectionId id =
      connection_id_in(subject_of(request, connections_path, "/close"), "/connections/4/close");
  const OperationsConfig settings = runtime.config->operations;
  const auto place = places.take();  // before the body, which may be slow to come
  const std::string reason = reason_in(request.read_body(settings.max_body), settings.max_depth);

  const std::string name = name_for_log(*runtime.registry, id);
  OperatorClose close = close_for_operator(runtime, id, reason, settings.timeout);
  if (!close.found) throw Refusal{404, fmt::format("there is no open connection {}", id)};
  log_action(runtime, fmt::format(R"(close connection {}: {}; the reason is "{}")", name,
                                  to_string(close.status.outcome), printable(reason)));
  close.status.error = why_unfinished(close);
  return response_to_status(close.status);
}

Response stop_listener(RuntimeState& runtime, const Request& request) {
  const std::string_view name = subject_of(request, listeners_path, "/stop");
  const std::shared_ptr<ListenerState> listener = runtime.listeners.addressed_as(name);
  if (!listener) throw Refusal{404, "there is no listener named " + printable(name, 80)};
  tickferry::Listener{listener}.stop_accepting();
  log_action(runtime, fmt::format("stop listener {} from accepting: done", listener->name));
  return response_to_status({.outcome = Outcome::done, .started = true});
}

}  // namespace

ConnectionId connection_id_in(std::string_view text, std::string_view example) {
  ConnectionId id = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, id);
  if (error != std::errc{} || stop != end)
    throw Refusal{400, fmt::format("the path needs a connection's id, as in {}", example)};
  return id;
}

void log_action(RuntimeState& runtime, std::string_view what) {
  runtime.log->write(LogLevel::warning, fmt::format("an operator asked to {}", what));
}

bool is_action(const Request& request) {
  return request.path.starts_with(connections_path) || request.path.starts_with(listeners_path) ||
         request.path.starts_with(recordings_path);
}

Response answer_action(RuntimeState& runtime, Places& places, const Request& request) {
  if (request.path.starts_with(connections_path)) return close_connection(runtime, places, request);
  if (request.path.starts_with(listeners_path)) return stop_listener(runtime, request);
  return answer_recording(runtime, request);
}

}  // namespace tickferry::detail::http
