#include <fmt/core.h>

#include <boost/beast/core/detail/base64.hpp>

#include "http/access.hpp"
#include "http/history_route.hpp"
#include "http/metrics.hpp"
#include "http/routes.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

Response health(const std::vector<Stall>& stalls) {
  Response response{stalls.empty() ? 200 : 503, stalls.empty() ? "ok\n" : "", "text/plain; charset=utf-8"};
  for (const Stall& stall : stalls) response.body += stall.description.message + '\n';
  return response;
}

/// Lets a browser use the page's one element with this tag, and no other.
std::string hash_source(std::string_view tag) {
  namespace base64 = boost::beast::detail::base64;
  const std::string opening = fmt::format("<{}>", tag);
  const std::string_view rest = page_text().substr(page_text().find(opening) + opening.size());
  const Digest digest = sha256(rest.substr(0, rest.find(fmt::format("</{}>", tag))));
  std::string encoded(base64::encoded_size(digest.size()), '\0');
  base64::encode(encoded.data(), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", encoded);
}

Response page_response() {
  // The one image is the empty icon that keeps a browser from asking for /favicon.ico.
  const std::string policy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; connect-src 'self'; img-src data:; base-uri 'none'; "
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
      hash_source("script"), hash_source("style"));
  return {200, std::string{page_text()}, "text/html; charset=utf-8", {{"Content-Security-Policy", policy}}};
}

}  // namespace

Response answer_inspection(RuntimeState& runtime, const HistoryRoute& history, const Request& request) {
  Inspector& inspector = runtime.inspector;
  if (!request.only_reads()) {
    throw Refusal{405, "the inspector takes GET; operations have their own port", {{"Allow", "GET, HEAD"}}};
  }
  if (request.path == "/") return page_response();
  if (request.path == health_path) return health(inspector.stalls());
  if (request.path == "/snapshot") return answer_snapshot(runtime, request);
  if (request.path == "/metrics")
    return {200, to_metrics(inspector.summary(), *runtime.config.get()),
            "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path == "/history") return history.answer(request);
  if (request.path == "/timeline") return answer_timeline(runtime, request);
  throw Refusal{
      404, "the inspector serves a page at /, and /snapshot, /history, /metrics, /timeline and /healthz"};
}

}  // namespace tickferry::detail::http
