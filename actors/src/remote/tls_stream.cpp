#include "remote/tls_stream.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <utility>

#include "platform/quiet_writes.hpp"
#include "platform/sockets.hpp"
#include "remote/link_broker.hpp"

namespace tickferry::detail {
namespace {

/// OpenSSL reports no progress until it has written all that it was given.
constexpr std::size_t tls_write_piece = std::size_t{1} << 20U;

/// CAF's buffers would stay as large as they ever were.
void trim_buffer(std::vector<char>& buffer) {
  if (buffer.capacity() > 2 * buffer.size() + 4 * tls_write_piece) buffer.shrink_to_fit();
}

/// Makes one call of OpenSSL, any of which may write. False if it failed, and did not only have to wait.
template <class Call>
bool tls_goes_on(const TlsSession& session, Call call) {
  int error = SSL_ERROR_NONE;
  const auto attempt = [&] { error = SSL_get_error(session.get(), call(session.get())); };
  ERR_clear_error();  // as OpenSSL requires before each call
  platform::write_quietly(std::ref(attempt));
  return error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

}  // namespace

TlsSession begin_tls(const TlsContext& context, net::native_socket socket, bool accepted) {
  TlsSession session{SSL_new(context.get()), SSL_free};
  if (!session || SSL_set_fd(session.get(), static_cast<int>(socket)) != 1 ||
      !tls_goes_on(session, accepted ? SSL_accept : SSL_connect))
    session.reset();
  return session;
}

void OpenHandshakes::add(net::native_socket socket) {
  if (sockets_.size() == limit) {
    net::shutdown_both(sockets_.front());  // its next read fails, which ends the link
    sockets_.erase(sockets_.begin());
  }
  sockets_.push_back(socket);
}

TlsStream::TlsStream(net::default_multiplexer& multiplexer, net::native_socket socket,
                     net::stream_manager& link, TlsSession session,
                     std::shared_ptr<OpenHandshakes> handshakes)
    : stream{multiplexer, socket},
      link_{link},
      session_{std::move(session)},
      handshakes_{std::move(handshakes)} {
  if (handshakes_) handshakes_->add(socket);
}

TlsStream::~TlsStream() { leave_handshakes(); }

void TlsStream::flush_when_secure() {
  if (stage_ == Stage::secure) {
    start_writing();
  } else {
    advance_handshake();
  }
}

void TlsStream::let_go() {
  forget_if_never_added(net::operation::read, net::input_mask);
  cut_if_stuck();
}

void TlsStream::handle_event(net::operation operation) {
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

net::rw_state TlsStream::read_some(std::size_t& count, net::native_socket /*own*/, void* data,
                                   std::size_t size) {
  advance_handshake();
  count = 0;
  if (stage_ == Stage::handshake) return net::rw_state::success;
  if (stage_ == Stage::failed) return net::rw_state::failure;
  if (size == 0) return net::rw_state::indeterminate;
  const auto read = [&](SSL* ssl) { return SSL_read_ex(ssl, data, size, &count); };
  return tls_goes_on(session_, read) ? net::rw_state::success : net::rw_state::failure;
}

net::rw_state TlsStream::write_some(std::size_t& count, net::native_socket /*own*/, const void* data,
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

bool TlsStream::must_read_more(net::native_socket /*own*/, std::size_t wanted) {
  return std::cmp_greater_equal(SSL_pending(session_.get()), wanted);
}

// Read events are enough to go on, as each side's turn fits in a new socket's buffer.
void TlsStream::advance_handshake() {
  if (stage_ != Stage::handshake) return;
  int result = 0;
  if (!tls_goes_on(session_, [&](SSL* ssl) { return result = SSL_do_handshake(ssl); }))
    stage_ = Stage::failed;
  if (result != 1) return;
  stage_ = Stage::secure;
  leave_handshakes();
  start_writing();
}

void TlsStream::start_writing() {
  if (!state_.writing) writing_ = wr_buf().size();
  flush(&link_);
  report_unsent();
}

void TlsStream::report_unsent() {
  const std::size_t unsent = writing_ + wr_buf().size();
  if (std::exchange(reported_, unsent) != unsent && !link_.detached())
    static_cast<LinkBroker*>(link_.parent())->note_unsent(net::conn_hdl_from_socket(fd()), unsent);
}

// The multiplexer does not report the removal of what it had not yet added, and the link would own itself.
void TlsStream::forget_if_never_added(net::operation direction, int mask) {
  if ((eventbf() & mask) == 0) removed_from_loop(direction);
}

void TlsStream::leave_handshakes() {
  if (const auto handshakes = std::exchange(handshakes_, nullptr)) handshakes->remove(fd());
}

// CAF keeps an ended link, and with it the actor system, until the last byte is written. The peer gets what
// its socket takes without waiting; then the next write is made to fail.
void TlsStream::cut_if_stuck() {
  if (!state_.writing) return;
  platform::Watch socket{.descriptor = fd(), .for_writing = true};
  platform::wait_for_any({&socket, 1}, std::chrono::steady_clock::now());
  if (!socket.ready) net::shutdown_both(fd());
}

}  // namespace tickferry::detail
