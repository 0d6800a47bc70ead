#include <charconv>

#include "http/connection_filter.hpp"
#include "http/routes.hpp"
#include "http/snapshot_json.hpp"
#include "http/text.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

std::size_t count_in(const std::string& text) {
  std::size_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc{} || stop != end)
    throw Refusal{400, "connections takes a whole number from 0, unlike \"" + printable(text, 40) + '"'};
  return count;
}

ConnectionFilter filter_in(const Request& request) {
  ConnectionFilter filter;
  for (const auto& [name, value] : request.parameters) {
    if (name == "connections") {
      filter.most = count_in(value);
    } else if (name == "find") {
      filter.text = value;
    } else {
      throw Refusal{400, "the query parameters are connections and find, and not " + printable(name, 40)};
    }
    if (request.parameters.count(name) > 1)
      throw Refusal{400, "the query parameter " + name + " is repeated"};
  }
  return filter;
}

}  // namespace

Response answer_snapshot(RuntimeState& runtime, const Request& request) {
  const ConnectionFilter filter = filter_in(request);
  Snapshot snapshot = runtime.inspector.snapshot();
  if (!request.parameters.empty()) snapshot.connections = filter.apply(std::move(snapshot.connections));
  return {200, snapshot_to_json(snapshot)};
}

}  // namespace tickferry::detail::http
