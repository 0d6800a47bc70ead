#pragma once
#include <ngtcp2/ngtcp2_crypto.h>
#include <openssl/ssl.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry::detail::quic {

/// One connection's TLS handshake. Its connection's thread.
///
/// OpenSSL before 3.5 has no interface for QUIC, so this gives it one, in the way of nginx and HAProxy. The
/// secrets come from the key log's callback, and outgoing messages from the message callback. An incoming
/// message, which QUIC has already authenticated, is wrapped in the record that OpenSSL expects.
class TlsSession {
 public:
  /// Once for each context, before its first session.
  static void prepare(SSL_CTX* context);

  /// Throws std::bad_alloc.
  explicit TlsSession(SSL_CTX* context);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  [[nodiscard]] SSL* ssl() const noexcept { return ssl_.get(); }
  /// Before the connection's first packet.
  void attach(ngtcp2_conn* conn) noexcept;
  /// False if OpenSSL could not pass on a key or a message.
  [[nodiscard]] bool is_sound() const noexcept { return sound_; }

  std::optional<Key> expected_key;  // of a client that knows its server by that

  /// What OpenSSL has written, which goes to the peer.
  void take_message(int type, ByteView message);

  // For ngtcp2's back end.
  bool provide(bool is_protected, ByteView messages);
  Bytes own_parameters;
  Bytes peer_parameters;

 private:
  void take_secret(std::string_view line);
  bool begin_records(ByteView secret);

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  ngtcp2_conn* conn_ = nullptr;
  ngtcp2_crypto_aead cipher_{};
  ngtcp2_crypto_aead_ctx records_{};
  std::array<std::uint8_t, 12> iv_{};
  std::uint32_t sequence_ = 0;
  bool sound_ = true;
};

}  // namespace tickferry::detail::quic
