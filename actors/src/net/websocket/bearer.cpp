#include "net/websocket/bearer.hpp"

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <string_view>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::websocket {
namespace {

constexpr std::string_view token_protocol = "bearer.";

std::string first_offer(const Upgrade& request, bool of_a_token) {
  for (const auto& line : request) {
    if (line.name() != boost::beast::http::field::sec_websocket_protocol) continue;
    for (const auto& offer : boost::beast::http::token_list{line.value()}) {
      const std::string_view name{offer.data(), offer.size()};
      if (name.starts_with(token_protocol) == of_a_token) return std::string{name};
    }
  }
  return {};
}

}  // namespace

std::string token_in(const Upgrade& request) {
  constexpr std::string_view scheme = "Bearer ";
  const auto header = request[boost::beast::http::field::authorization];
  if (boost::beast::iequals(header.substr(0, scheme.size()), {scheme.data(), scheme.size()}))
    return std::string{trim(std::string_view{header.data(), header.size()}.substr(scheme.size()))};
  return first_offer(request, true).erase(0, token_protocol.size());
}

std::string subprotocol_for(const Upgrade& request) { return first_offer(request, false); }

bool offers_only_tokens(const Upgrade& request) {
  return !first_offer(request, true).empty() && subprotocol_for(request).empty();
}

}  // namespace tickferry::detail::websocket
