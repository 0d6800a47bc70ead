#pragma once
#include <functional>
#include <memory>
#include <string>
#include <utility>  // before Asio, which forgets it

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/tcp_stream.hpp>

#include "net/tcp/tls.hpp"
#include "platform/sockets.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::tcp {

using ErrorCode = boost::system::error_code;

/// A TCP connection with or without TLS, as a stream for Beast. Its handlers' types are erased, so that TLS
/// and the deadlines are compiled once. It belongs to its context's one thread, and the handler of each
/// operation must keep it alive.
class Stream {
 public:
  using executor_type = boost::beast::tcp_stream::executor_type;
  using Done = std::function<void(ErrorCode)>;
  /// Is given each step of a handshake, to run it when it likes, or never once the stream has closed.
  using Pace = std::function<void(std::function<void()> step)>;

  explicit Stream(const executor_type& executor);
  ~Stream();

  executor_type get_executor() noexcept { return tcp_.get_executor(); }
  /// For its deadline, and to close it.
  boost::beast::tcp_stream& tcp() noexcept { return tcp_; }
  [[nodiscard]] bool is_open() const noexcept { return tcp_.socket().is_open(); }
  /// Such as "203.0.113.7:5000". Empty if the peer has gone.
  [[nodiscard]] std::string peer_address() const;
  /// The one that the peer has reached.
  [[nodiscard]] std::string own_address() const;

  /// Either of these gives it a socket. The host is a number.
  void adopt(platform::Descriptor connected);
  void connect(const Address& server, Done done);

  /// Either of these may follow. A client checks that the certificate is for `host`, a name or a number.
  void accept_tls(const tls::Context& context, Pace pace, Done done);
  void connect_tls(const tls::Context& context, const std::string& host, Done done);
  /// Why connect_tls() failed.
  [[nodiscard]] std::string tls_failure(ErrorCode error) const;

  /// With no read or write under way: ends the sending, and discards input until the peer hangs up too.
  /// Closing with input unread would reset the connection, and the peer could lose what it was sent.
  void hang_up(Done done);

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    read_some(first_of(buffers), erased(std::forward<Handler>(handler)));
  }
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    write_some(first_of(buffers), erased(std::forward<Handler>(handler)));
  }

 private:
  struct Paced;
  struct Tls;
  using Transferred = std::function<void(ErrorCode, std::size_t)>;

  template <class Buffers>
  static boost::beast::buffers_type<Buffers> first_of(const Buffers& buffers) {
    for (const auto each : boost::beast::buffers_range_ref(buffers)) {
      if (each.size() != 0) return each;
    }
    return {};
  }
  // Beast's handlers cannot be copied.
  template <class Handler>
  static Transferred erased(Handler&& handler) {
    return [held = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
               ErrorCode error, std::size_t size) { (*held)(error, size); };
  }

  void read_some(boost::asio::mutable_buffer room, Transferred done);
  void write_some(boost::asio::const_buffer bytes, Transferred done);
  void begin_tls(const tls::Context& context);
  void discard_input(Done done);

  boost::beast::tcp_stream tcp_;
  std::unique_ptr<Tls> tls_;
};

using StreamPtr = std::shared_ptr<Stream>;

}  // namespace tickferry::detail::tcp
