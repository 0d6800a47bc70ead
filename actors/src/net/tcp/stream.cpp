#include "net/tcp/stream.hpp"

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "platform/native_sockets.hpp"

namespace tickferry::detail::tcp {

namespace asio = boost::asio;

/// The layer under TLS. A handshake's costly steps each follow a read, so this is where they can be held up.
struct Stream::Paced {
  using executor_type = Stream::executor_type;
  using lowest_layer_type = boost::beast::tcp_stream::socket_type;

  explicit Paced(boost::beast::tcp_stream& below) : tcp{below} {}
  executor_type get_executor() noexcept { return tcp.get_executor(); }
  lowest_layer_type& lowest_layer() noexcept { return tcp.socket(); }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    tcp.async_read_some(
        buffers, [this, next = std::forward<Handler>(handler)](ErrorCode error, std::size_t size) mutable {
          if (!pace) return next(error, size);
          pace([step = erased(std::move(next)), error, size] { step(error, size); });
        });
  }
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    tcp.async_write_some(buffers, std::forward<Handler>(handler));
  }

  boost::beast::tcp_stream& tcp;
  Pace pace;  // only during a server's handshake
};

struct Stream::Tls : asio::ssl::stream<Paced> {
  using stream::stream;
};

Stream::Stream(const executor_type& executor) : tcp_{executor} {}
Stream::~Stream() = default;

namespace {

std::string text_of_endpoint(const asio::ip::tcp::endpoint& end, const ErrorCode& error) {
  asio::ip::address host = end.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped()) host = make_address_v4(asio::ip::v4_mapped, host.to_v6());
  return error ? "" : Address{host.to_string(), end.port()}.text();
}

}  // namespace

std::string Stream::peer_address() const {
  ErrorCode error;
  return text_of_endpoint(tcp_.socket().remote_endpoint(error), error);
}

std::string Stream::own_address() const {
  ErrorCode error;
  return text_of_endpoint(tcp_.socket().local_endpoint(error), error);
}

void Stream::adopt(platform::Descriptor connected) {
  tcp_.socket().assign(asio::ip::tcp::v4(), connected.get());  // no call that we make needs the true family
  static_cast<void>(connected.release());
  platform::send_promptly(tcp_.socket().native_handle());
}

// Asio's own sockets are inherited by child processes.
void Stream::connect(const Address& server, Done done) {
  tcp_.close();
  ErrorCode error;
  const asio::ip::tcp::endpoint target{asio::ip::make_address(server.host, error), server.port};
  platform::Descriptor socket = platform::open_socket(target.protocol().family(), SOCK_STREAM);
  if (!socket) error.assign(platform::last_socket_error().value(), boost::system::system_category());
  if (error) return asio::post(get_executor(), [error, tell = std::move(done)] { tell(error); });
  adopt(std::move(socket));
  tcp_.async_connect(target, std::move(done));
}

void Stream::begin_tls(const tls::Context& context) {
  SSL_CTX_up_ref(context.get());
  asio::ssl::context borrowed{context.get()};
  tls_ = std::make_unique<Tls>(tcp_, borrowed);
}

void Stream::accept_tls(const tls::Context& context, Pace pace, Done done) {
  begin_tls(context);
  tls_->next_layer().pace = std::move(pace);
  tls_->async_handshake(Tls::server, Done{[this, tell = std::move(done)](ErrorCode error) {
                          tls_->next_layer().pace = nullptr;
                          tell(error);
                        }});
}

void Stream::connect_tls(const tls::Context& context, const std::string& host, Done done) {
  begin_tls(context);
  SSL* const session = tls_->native_handle();
  if (host.empty() || SSL_set1_host(session, host.c_str()) != 1 ||
      (kind_of_host(host) == HostKind::name && SSL_set_tlsext_host_name(session, host.c_str()) != 1))
    return asio::post(get_executor(), [tell = std::move(done)] { tell(asio::error::invalid_argument); });
  tls_->async_handshake(Tls::client, std::move(done));
}

std::string Stream::tls_failure(ErrorCode error) const {
  const long verdict = SSL_get_verify_result(tls_->native_handle());
  if (verdict == X509_V_OK) return "the TLS handshake failed: " + error.message();
  return std::string{"its certificate is refused: "} + X509_verify_cert_error_string(verdict);
}

void Stream::read_some(asio::mutable_buffer room, Transferred done) {
  tls_ ? tls_->async_read_some(room, std::move(done)) : tcp_.async_read_some(room, std::move(done));
}

void Stream::write_some(asio::const_buffer bytes, Transferred done) {
  tls_ ? tls_->async_write_some(bytes, std::move(done)) : tcp_.async_write_some(bytes, std::move(done));
}

void Stream::hang_up(Done done) {
  Done finish = [this, tell = std::move(done)](ErrorCode error) {
    tcp_.socket().shutdown(asio::socket_base::shutdown_send, error);
    discard_input(tell);
  };
  if (!tls_) return finish({});
  SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);  // so that it only sends its own alert
  tls_->async_shutdown(std::move(finish));
}

void Stream::discard_input(Done done) {
  const auto block = std::make_shared<std::array<char, 8192>>();
  tcp_.async_read_some(asio::buffer(*block),
                       Transferred{[this, block, tell = std::move(done)](ErrorCode error, std::size_t) {
                         error ? tell(error) : discard_input(tell);
                       }});
}

}  // namespace tickferry::detail::tcp
