#include "http/page.hpp"

#include <fmt/core.h>

#include <boost/beast/core/detail/base64.hpp>

#include "http/access.hpp"
#include "http/page_text.hpp"

namespace tickferry::detail::http {
namespace {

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

}  // namespace

bool asks_for_page(const Request& request) {
  return request.path == "/" && (request.method == "GET" || request.method == "HEAD");
}

Response page_response() {
  // The one image is the empty icon that keeps a browser from asking for /favicon.ico.
  const std::string policy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; connect-src 'self'; img-src data:; base-uri 'none'; "
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
      hash_source("script"), hash_source("style"));
  return {200, std::string{page_text()}, "text/html; charset=utf-8", {{"Content-Security-Policy", policy}}};
}

}  // namespace tickferry::detail::http
