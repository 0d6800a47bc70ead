#include "remote/tls_sockets.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

#include <caf/actor_system_config.hpp>
#include <caf/detail/socket_guard.hpp>
#include <caf/io/doorman.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/acceptor_impl.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "platform/sockets.hpp"
#include "remote/credentials.hpp"
#include "remote/link_broker.hpp"
#include "remote/tls_stream.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {
namespace {

net::default_multiplexer& multiplexer_of(caf::actor_system& system) {
  return static_cast<net::default_multiplexer&>(system.middleman().backend());
}

template <class Value>
Value or_empty(const caf::expected<Value>& result) {
  return result ? *result : Value{};
}

/// One link. Once the broker has it, it belongs to the middleman's thread.
class TlsLink final : public caf::io::scribe {
 public:
  TlsLink(caf::actor_system& system, net::native_socket socket, TlsSession session,
          std::shared_ptr<OpenHandshakes> handshakes)
      : scribe{net::conn_hdl_from_socket(socket)},
        stream_{multiplexer_of(system), socket, *this, std::move(session), std::move(handshakes)} {}

  void configure_read(caf::io::receive_policy::config amount) override {
    auto& broker = static_cast<LinkBroker&>(*parent());
    if (amount.second > LinkLoad::max_message) {  // the peer's word would size the read buffer
      broker.log_closing(hdl(),
                         fmt::format("it announced a message of over {} MiB", LinkLoad::max_message >> 20U));
      return stream_.fail();
    }
    stream_.configure_read(amount);
    if (std::exchange(started_, true)) return;
    // The silence limit counts from here. Otherwise the broker drops an outgoing handshake at its next
    // heartbeat, and keeps a silent incoming one for ever.
    broker.set_context(hdl());
    stream_.start(this);
  }
  void graceful_shutdown() override {
    const caf::io::scribe_ptr alive{this};
    stream_.graceful_shutdown();
    detach(&stream_.backend(), false);
    stream_.let_go();
  }
  void add_to_loop() override { stream_.activate(this); }
  void remove_from_loop() override { stream_.passivate(); }
  void ack_writes(bool wanted) override { stream_.ack_writes(wanted); }
  void flush() override { stream_.flush_when_secure(); }
  std::vector<char>& rd_buf() override { return stream_.rd_buf(); }
  std::vector<char>& wr_buf() override { return stream_.wr_buf(); }

  [[nodiscard]] std::string addr() const override { return or_empty(net::remote_addr_of_fd(stream_.fd())); }
  [[nodiscard]] std::uint16_t port() const override { return or_empty(net::remote_port_of_fd(stream_.fd())); }

 private:
  TlsStream stream_;
  bool started_ = false;
};

/// Takes over the socket, which comes with `handshakes` if a listener accepted it. Null if the handshake has
/// failed already. The three files are loaded here.
caf::io::scribe_ptr secure(caf::actor_system& system, net::native_socket socket,
                           std::shared_ptr<OpenHandshakes> handshakes) {
  caf::detail::socket_guard guard{socket};
  const caf::actor_system_config& files = system.config();
  const TlsContext context = load_credentials({.ca_file = files.openssl_cafile,
                                               .certificate_file = files.openssl_certificate,
                                               .key_file = files.openssl_key});
  net::nonblocking(socket, true);
  TlsSession session{SSL_new(context.get()), SSL_free};
  const bool begun = session && SSL_set_fd(session.get(), static_cast<int>(socket)) == 1 &&
                     tls_goes_on(session, handshakes ? SSL_accept : SSL_connect);
  ERR_clear_error();
  if (!begun) return nullptr;
  return caf::make_counted<TlsLink>(system, guard.release(), std::move(session), std::move(handshakes));
}

/// With no descriptor left, a listener stays ready for ever, and CAF's own policy spins on it.
struct PausingAccept {
  /// Short, because the multiplexer has no timers: the links that are up wait as well.
  static constexpr std::chrono::milliseconds pause{5};

  static bool try_accept(net::native_socket& accepted, net::native_socket listener) {
    platform::Descriptor socket = platform::accept_from(listener);
    if (!socket) {
      std::this_thread::sleep_for(pause);
      return false;
    }
    accepted = socket.release();
    return true;
  }
};

class TlsListener final : public caf::io::doorman {
 public:
  TlsListener(caf::actor_system& system, net::native_socket socket, std::shared_ptr<Log> log)
      : doorman{net::accept_hdl_from_socket(socket)},
        acceptor_{multiplexer_of(system), socket},
        system_{system},
        log_{std::move(log)} {}

  bool new_connection() override {
    caf::io::scribe_ptr link;
    try {
      link = secure(system_, acceptor_.accepted_socket(), handshakes_);
    } catch (...) {
      log_->write(LogLevel::error, "remote: a link was refused: " + current_exception_text());
    }
    if (!link || detached()) return false;
    const caf::io::connection_handle handle = link->hdl();
    parent()->add_scribe(std::move(link));
    return doorman::new_connection(&acceptor_.backend(), handle);
  }
  void launch() override { acceptor_.start(this); }
  void graceful_shutdown() override {
    acceptor_.graceful_shutdown();
    detach(&acceptor_.backend(), false);
  }
  void add_to_loop() override { acceptor_.activate(this); }
  void remove_from_loop() override { acceptor_.passivate(); }

  [[nodiscard]] std::string addr() const override { return or_empty(net::local_addr_of_fd(acceptor_.fd())); }
  [[nodiscard]] std::uint16_t port() const override {
    return or_empty(net::local_port_of_fd(acceptor_.fd()));
  }

 private:
  net::acceptor_impl<PausingAccept> acceptor_;
  caf::actor_system& system_;
  std::shared_ptr<Log> log_;
  std::shared_ptr<OpenHandshakes> handshakes_ = std::make_shared<OpenHandshakes>();
};

}  // namespace

caf::actor link_broker(caf::actor_system& system) {
  return system.middleman().named_broker<LinkBroker>(caf::atom("BASP"));
}

caf::io::scribe_ptr tls_client(caf::actor_system& system, platform::NativeSocket socket) {
  caf::io::scribe_ptr link = secure(system, socket, nullptr);
  if (!link) throw std::runtime_error{tls_refusal};
  return link;
}

caf::io::doorman_ptr tls_listener(caf::actor_system& system, const std::string& host, std::uint16_t port,
                                  std::shared_ptr<Log> log) {
  platform::Descriptor socket;
  try {
    socket = platform::listen_on(host, port);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{
        fmt::format("remote.listen: cannot listen on {}:{}: {}", host, port, error.what())};
  }
  return caf::make_counted<TlsListener>(system, socket.release(), std::move(log));
}

}  // namespace tickferry::detail
