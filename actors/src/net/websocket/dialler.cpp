#include "net/websocket/dialler.hpp"

#include <stdexcept>

namespace tickferry::detail::websocket {
namespace {

/// The steps before the WebSocket's own handshake. The link's deadline ends them by closing the stream.
struct Attempt : std::enable_shared_from_this<Attempt> {
  void connect(std::size_t index) {
    // An address that never answers must leave time for the others.
    if (index + 1 < order.hosts.size())
      stream->tcp().expires_after(order.settings.timeout / static_cast<int>(order.hosts.size()));
    stream->connect(
        {order.hosts[index], order.url.address.port}, [self = shared_from_this(), index](ErrorCode error) {
          self->stream->tcp().expires_never();
          if (!self->link->is_handshaking()) return;
          if (!error) return self->secure();
          index + 1 < self->order.hosts.size() ? self->connect(index + 1) : self->fail(error.message());
        });
  }

  void secure() {
    if (!trust) return upgrade();
    stream->connect_tls(trust, order.url.address.host, [self = shared_from_this()](ErrorCode error) {
      error ? self->fail(self->stream->tls_failure(error)) : self->upgrade();
    });
  }

  void upgrade() const {
    const Url& url = order.url;
    std::string host = url.address.text();
    if (url.address.port == url.scheme->port) host.erase(host.rfind(':'));
    link->request_upgrade(host, url.path.empty() ? "/" : url.path, order.token);
  }

  void fail(const std::string& why) const {
    link->drop({Cause::transport_error, "cannot connect to " + order.url.address.text() + ": " + why});
  }

  Dialler::Order order;
  tls::Context trust;
  tcp::StreamPtr stream;
  std::shared_ptr<Link> link;
};

/// What stands for every address of this machine cannot be called everywhere, and no certificate names it.
void make_reachable(Dialler::Order& order) {
  ErrorCode is_a_name;
  const auto host = boost::asio::ip::make_address(order.url.address.host, is_a_name);
  if (is_a_name || !host.is_unspecified()) return;
  order.url.address.host = "localhost";
  order.hosts = {"127.0.0.1"};
  if (host.is_v6()) order.hosts.insert(order.hosts.begin(), "::1");
}

}  // namespace

void Dialler::dial(Order order) {
  make_reachable(order);
  const std::shared_ptr<Exchange> exchange = order.exchange;
  const auto attempt = std::make_shared<Attempt>();
  try {
    if (order.url.scheme->encrypted) attempt->trust = trust_in(order.ca_file);
  } catch (const std::runtime_error& error) {
    return exchange->end({Cause::transport_error, error.what()});
  }
  attempt->stream = std::make_shared<tcp::Stream>(io_.get_executor());
  attempt->link = std::make_shared<Link>(links_, attempt->stream, exchange, order.settings);
  attempt->order = std::move(order);
  attempt->link->begin();
  attempt->connect(0);
}

const tls::Context& Dialler::trust_in(const std::string& ca_file) {
  std::error_code ignored;  // loading it says what is wrong
  const auto written =
      std::filesystem::last_write_time(std::u8string{ca_file.begin(), ca_file.end()}, ignored);
  const auto known = trusts_.find(ca_file);
  if (known != trusts_.end() && known->second.written == written) return known->second.context;
  return trusts_.insert_or_assign(ca_file, Trust{written, tls::client_context({"ca_file", ca_file})})
      .first->second.context;
}

}  // namespace tickferry::detail::websocket
