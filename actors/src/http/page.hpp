#pragma once
// The inspector's page.
#include "http/message.hpp"

namespace tickferry::detail::http {

bool asks_for_page(const Request& request);

/// The same for every runtime: it holds no data, and fetches its figures itself. Any thread.
Response page_response();

}  // namespace tickferry::detail::http
