#pragma once
#include <filesystem>
#include <map>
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
  struct Trust {
    std::filesystem::file_time_type written;
    tls::Context context;
  };

  const tls::Context& trust_in(const std::string& ca_file);

  boost::asio::io_context& io_;
  Links& links_;
  std::map<std::string, Trust> trusts_;  // by file, since a bundle of authorities is slow to load and large
};

}  // namespace tickferry::detail::websocket
