#include "http/inspector_routes.hpp"

#include "http/metrics.hpp"
#include "http/snapshot_json.hpp"

namespace tickferry::detail::http {
namespace {

Response health(const std::vector<Stall>& stalls) {
  Response response{stalls.empty() ? 200 : 503, stalls.empty() ? "ok\n" : "", "text/plain; charset=utf-8"};
  for (const Stall& stall : stalls) response.body += stall.description.message + '\n';
  return response;
}

}  // namespace

Response answer_inspection(Inspector& inspector, const Request& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    throw Refusal{405, "the inspector takes GET; operations have their own port", {{"Allow", "GET, HEAD"}}};
  }
  if (request.path == health_path) return health(inspector.stalls());
  if (request.path == "/snapshot") return {200, snapshot_to_json(inspector.snapshot())};
  if (request.path == "/metrics")
    return {200, to_metrics(inspector.summary()), "text/plain; version=0.0.4; charset=utf-8"};
  throw Refusal{404, "the inspector serves /snapshot, /metrics and /healthz"};
}

}  // namespace tickferry::detail::http
