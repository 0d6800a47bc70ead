#pragma once
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/stream.hpp>
#include <cstddef>
#include <memory>
#include <vector>

#include "remote/credentials.hpp"

namespace tickferry::detail {

namespace net = caf::io::network;

/// CAF's own session has OpenSSL open the files, which then reads only UTF-8.
using TlsSession = std::unique_ptr<SSL, decltype(&SSL_free)>;

/// Begins the handshake on a socket that does not block. Null if that has failed already. Any thread.
TlsSession begin_tls(const TlsContext& context, net::native_socket socket, bool accepted);

/// The sockets of one listener whose peers have shown no certificate yet. The middleman's thread.
class OpenHandshakes {
 public:
  /// At the limit it cuts off the oldest, so that strangers cannot use up the process's descriptors.
  void add(net::native_socket socket);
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
            TlsSession session, std::shared_ptr<OpenHandshakes> handshakes);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream() override;

  /// Holds the bytes until the handshake is done: CAF would retry the write without a pause.
  void flush_when_secure();
  /// For a link that has just left its broker.
  void let_go();
  /// Makes the next read end the link.
  void fail() { stage_ = Stage::failed; }

  void handle_event(net::operation operation) override;

  // What CAF's stream asks of a protocol.
  net::rw_state read_some(std::size_t& count, net::native_socket socket, void* data, std::size_t size);
  net::rw_state write_some(std::size_t& count, net::native_socket socket, const void* data, std::size_t size);
  bool must_read_more(net::native_socket socket, std::size_t wanted);

 private:
  enum class Stage { handshake, secure, failed };

  void advance_handshake();
  void start_writing();
  void report_unsent();
  void forget_if_never_added(net::operation direction, int mask);
  void leave_handshakes();
  void cut_if_stuck();

  net::stream_manager& link_;
  TlsSession session_;
  std::shared_ptr<OpenHandshakes> handshakes_;
  Stage stage_ = Stage::handshake;
  std::size_t writing_ = 0;  // what is left of the buffer that CAF has taken from wr_buf()
  std::size_t reported_ = 0;
};

}  // namespace tickferry::detail
