#pragma once
// Where a request has its token: in `Authorization`, or for a browser, which cannot set that, among its
// subprotocols.
#include <string>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

namespace tickferry::detail::websocket {

using Upgrade = boost::beast::http::request<boost::beast::http::empty_body>;

/// Empty if it has none.
std::string token_in(const Upgrade& request);
/// The first that it offers and that is no token. Empty if there is none.
std::string subprotocol_for(const Upgrade& request);
/// Whether it offers subprotocols, and all are tokens. A browser gives up unless one is chosen.
bool offers_only_tokens(const Upgrade& request);

}  // namespace tickferry::detail::websocket
