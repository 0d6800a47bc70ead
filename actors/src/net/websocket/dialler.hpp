#pragma once
#include <memory>
#include <string>
#include <vector>

#include "net/websocket/link.hpp"
#include "tickferry/detail/url.hpp"

namespace tickferry::detail::websocket {

/// Makes outgoing connections. The I/O thread's.
class Dialler {
 public:
  struct Order {
    Url url;
    std::string ca_file;
    std::string token;
    Settings settings;
    std::shared_ptr<Exchange> exchange;
    std::vector<std::string> hosts{};  // numbers, to be tried in turn
  };

  Dialler(boost::asio::io_context& io, Links& links) noexcept : io_{io}, links_{links} {}

  /// What goes wrong ends the exchange.
  void dial(Order order);

 private:
  boost::asio::io_context& io_;
  Links& links_;
  tls::Trusts trusts_;
};

}  // namespace tickferry::detail::websocket
