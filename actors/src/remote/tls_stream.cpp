#include "remote/tls_stream.hpp"

#include <openssl/err.h>

#include <utility>

#include "platform/sockets.hpp"

namespace tickferry::detail {

void OpenHandshakes::add(net::native_socket socket) {
  if (sockets_.size() == limit) {
    net::shutdown_both(sockets_.front());  // its next read fails, which ends the link
    sockets_.erase(sockets_.begin());
  }
  sockets_.push_back(socket);
}

TlsStream::TlsStream(net::default_multiplexer& multiplexer, net::native_socket socket,
                     net::stream_manager& link, caf::openssl::session_ptr session,
                     std::shared_ptr<OpenHandshakes> handshakes)
    : stream{multiplexer, socket},
      link_{link},
      session_{std::move(session)},
      handshakes_{std::move(handshakes)} {
  if (handshakes_) handshakes_->add(socket);
}

TlsStream::~TlsStream() { leave_handshakes(); }

void TlsStream::flush_when_secure() {
  if (handshake_ == Handshake::done) {
    flush(&link_);
  } else {
    advance_handshake();
  }
}

void TlsStream::let_go() {
  forget_if_never_added(net::operation::read, net::input_mask);
  cut_if_stuck();
}

void TlsStream::handle_event(net::operation operation) {
  handle_event_impl(operation, *this);
  // The multiplexer is about to remove both directions. On Windows each hang-up comes this way.
  if (operation == net::operation::propagate_error) {
    forget_if_never_added(net::operation::read, net::input_mask);
    forget_if_never_added(net::operation::write, net::output_mask);
  }
  if (link_.detached()) cut_if_stuck();
}

net::rw_state TlsStream::read_some(std::size_t& count, net::native_socket socket, void* data,
                                   std::size_t size) {
  advance_handshake();
  count = 0;
  if (handshake_ == Handshake::open) return net::rw_state::success;
  if (handshake_ == Handshake::failed) return net::rw_state::failure;
  ERR_clear_error();  // as OpenSSL requires before each call
  return session_->read_some(count, socket, data, size);
}

net::rw_state TlsStream::write_some(std::size_t& count, net::native_socket socket, const void* data,
                                    std::size_t size) {
  ERR_clear_error();
  return session_->write_some(count, socket, data, size);
}

bool TlsStream::must_read_more(net::native_socket socket, std::size_t wanted) {
  return session_->must_read_more(socket, wanted);
}

// An empty read only drives the handshake, and CAF calls it indeterminate once there is nothing to drive.
// Read events are enough to go on, as each side's turn fits in a new socket's buffer.
void TlsStream::advance_handshake() {
  if (handshake_ != Handshake::open) return;
  std::size_t count = 0;
  ERR_clear_error();
  const net::rw_state result = session_->read_some(count, fd(), nullptr, 0);
  if (result == net::rw_state::failure) handshake_ = Handshake::failed;
  if (result != net::rw_state::indeterminate) return;
  handshake_ = Handshake::done;
  leave_handshakes();
  flush(&link_);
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
