#pragma once
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/stream.hpp>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "platform/platform.hpp"
#include "platform/sockets.hpp"
#include "remote/link_broker.hpp"

namespace tickferry::detail {

namespace net = caf::io::network;

/// CAF's own session has OpenSSL open the files, which then reads only UTF-8.
using TlsSession = std::unique_ptr<SSL, decltype(&SSL_free)>;

/// Makes one call of OpenSSL, any of which may write. False if it failed, and did not only have to wait.
template <class Call>
bool tls_goes_on(const TlsSession& session, Call call) {
  int error = SSL_ERROR_NONE;
  const auto attempt = [&] { error = SSL_get_error(session.get(), call(session.get())); };
  ERR_clear_error();  // as OpenSSL requires before each call
  platform::write_quietly(std::ref(attempt));
  return error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

/// The sockets of one listener whose peers have shown no certificate yet. The middleman's thread.
class OpenHandshakes {
 public:
  /// At the limit it cuts off the oldest, so that strangers cannot use up the process's descriptors.
  void add(net::native_socket socket) {
    if (sockets_.size() == limit) {
      net::shutdown_both(sockets_.front());  // its next read fails, which ends the link
      sockets_.erase(sockets_.begin());
    }
    sockets_.push_back(socket);
  }
  void remove(net::native_socket socket) { std::erase(sockets_, socket); }

 private:
  static constexpr std::size_t limit = 128;
  std::vector<net::native_socket> sockets_;
};

/// CAF's stream over a TLS session, such that a peer can neither keep it busy nor keep it open. It tells the
/// broker what it holds, and when it hears the peer. It belongs to the middleman's thread once its link does.
class TlsStream final : public net::stream {
 public:
  /// `handshakes` is null for an outgoing link.
  TlsStream(net::default_multiplexer& multiplexer, net::native_socket socket, net::stream_manager& link,
            TlsSession session, std::shared_ptr<OpenHandshakes> handshakes)
      : stream{multiplexer, socket},
        link_{link},
        session_{std::move(session)},
        handshakes_{std::move(handshakes)} {
    if (handshakes_) handshakes_->add(socket);
  }
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream() override { leave_handshakes(); }

  /// Holds the bytes until the handshake is done: CAF would retry the write without a pause.
  void flush_when_secure() {
    if (stage_ == Stage::secure) {
      start_writing();
    } else {
      advance_handshake();
    }
  }
  /// For a link that has just left its broker.
  void let_go() {
    forget_if_never_added(net::operation::read, net::input_mask);
    cut_if_stuck();
  }
  /// Makes the next read end the link.
  void fail() { stage_ = Stage::failed; }

  void handle_event(net::operation operation) override {
    // CAF counts only a whole message as a sign of life, and on a slow link one takes longer than it waits.
    if (operation == net::operation::read && stage_ == Stage::secure && !link_.detached())
      static_cast<LinkBroker*>(link_.parent())->set_context(net::conn_hdl_from_socket(fd()));
    handle_event_impl(operation, *this);
    report_unsent();
    trim_buffer(rd_buf());
    trim_buffer(wr_buf());
    // The multiplexer is about to remove both directions. On Windows each hang-up comes this way.
    if (operation == net::operation::propagate_error) {
      forget_if_never_added(net::operation::read, net::input_mask);
      forget_if_never_added(net::operation::write, net::output_mask);
    }
    if (link_.detached()) cut_if_stuck();
  }

  // What CAF's stream asks of a protocol.
  net::rw_state read_some(std::size_t& count, net::native_socket /*own*/, void* data, std::size_t size) {
    advance_handshake();
    count = 0;
    if (stage_ == Stage::handshake) return net::rw_state::success;
    if (stage_ == Stage::failed) return net::rw_state::failure;
    if (size == 0) return net::rw_state::indeterminate;
    const auto read = [&](SSL* ssl) { return SSL_read_ex(ssl, data, size, &count); };
    return tls_goes_on(session_, read) ? net::rw_state::success : net::rw_state::failure;
  }

  net::rw_state write_some(std::size_t& count, net::native_socket /*own*/, const void* data,
                           std::size_t size) {
    count = 0;
    if (size == 0) return net::rw_state::indeterminate;
    const auto write = [&](SSL* ssl) {
      return SSL_write_ex(ssl, data, std::min(size, tls_write_piece), &count);
    };
    if (!tls_goes_on(session_, write)) return net::rw_state::failure;
    writing_ = count < size ? size - count : wr_buf().size();
    return net::rw_state::success;
  }

  bool must_read_more(net::native_socket /*own*/, std::size_t wanted) {
    return std::cmp_greater_equal(SSL_pending(session_.get()), wanted);
  }

 private:
  enum class Stage { handshake, secure, failed };

  /// OpenSSL reports no progress until it has written all that it was given.
  static constexpr std::size_t tls_write_piece = std::size_t{1} << 20U;

  /// CAF's buffers would stay as large as they ever were.
  static void trim_buffer(std::vector<char>& buffer) {
    if (buffer.capacity() > 2 * buffer.size() + 4 * tls_write_piece) buffer.shrink_to_fit();
  }

  // Read events are enough to go on, as each side's turn fits in a new socket's buffer.
  void advance_handshake() {
    if (stage_ != Stage::handshake) return;
    int result = 0;
    if (!tls_goes_on(session_, [&](SSL* ssl) { return result = SSL_do_handshake(ssl); }))
      stage_ = Stage::failed;
    if (result != 1) return;
    stage_ = Stage::secure;
    leave_handshakes();
    start_writing();
  }

  void start_writing() {
    if (!state_.writing) writing_ = wr_buf().size();
    flush(&link_);
    report_unsent();
  }

  void report_unsent() {
    const std::size_t unsent = writing_ + wr_buf().size();
    if (std::exchange(reported_, unsent) != unsent && !link_.detached())
      static_cast<LinkBroker*>(link_.parent())->note_unsent(net::conn_hdl_from_socket(fd()), unsent);
  }

  // The multiplexer does not report the removal of what it had not yet added, and the link would own itself.
  void forget_if_never_added(net::operation direction, int mask) {
    if ((eventbf() & mask) == 0) removed_from_loop(direction);
  }

  void leave_handshakes() {
    if (const auto handshakes = std::exchange(handshakes_, nullptr)) handshakes->remove(fd());
  }

  // CAF keeps an ended link, and with it the actor system, until the last byte is written. The peer gets what
  // its socket takes without waiting; then the next write is made to fail.
  void cut_if_stuck() {
    if (!state_.writing) return;
    platform::Watch socket{.descriptor = fd(), .for_writing = true};
    platform::wait_for_any({&socket, 1}, std::chrono::steady_clock::now());
    if (!socket.ready) net::shutdown_both(fd());
  }

  net::stream_manager& link_;
  TlsSession session_;
  std::shared_ptr<OpenHandshakes> handshakes_;
  Stage stage_ = Stage::handshake;
  std::size_t writing_ = 0;  // what is left of the buffer that CAF has taken from wr_buf()
  std::size_t reported_ = 0;
};

}  // namespace tickferry::detail
