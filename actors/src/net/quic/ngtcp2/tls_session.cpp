#include "net/quic/ngtcp2/tls_session.hpp"

#include <new>
#include <stdexcept>

#include "net/quic/ngtcp2/quictls_calls.h"

// From ngtcp2's crypto/shared.h.
extern "C" int ngtcp2_crypto_hkdf_expand_label(std::uint8_t* out, std::size_t size,
                                               const ngtcp2_crypto_md* hash, const std::uint8_t* secret,
                                               std::size_t secret_size, const std::uint8_t* label,
                                               std::size_t label_size);

namespace tickferry::detail::quic {
namespace {

constexpr unsigned transport_parameters_extension = 57;

TlsSession& session_of(const SSL* ssl) { return *static_cast<TlsSession*>(SSL_get_app_data(ssl)); }

/// No exception may pass through C.
template <class Step>
int without_throwing(Step step) noexcept {
  try {
    return step() ? 1 : 0;
  } catch (...) {
    return 0;
  }
}

int add_parameters(SSL* ssl, unsigned /*type*/, unsigned /*message*/, const unsigned char** bytes,
                   std::size_t* size, X509* /*certificate*/, std::size_t /*index*/, int* /*alert*/,
                   void* /*user*/) {
  *bytes = session_of(ssl).own_parameters.data();
  *size = session_of(ssl).own_parameters.size();
  return 1;
}

int read_parameters(SSL* ssl, unsigned /*type*/, unsigned /*message*/, const unsigned char* bytes,
                    std::size_t size, X509* /*certificate*/, std::size_t /*index*/, int* /*alert*/,
                    void* /*user*/) {
  return without_throwing([&] { return session_of(ssl).peer_parameters.assign(bytes, bytes + size), true; });
}

}  // namespace

void TlsSession::prepare(SSL_CTX* context) {
  SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_keylog_callback(context,
                              [](const SSL* ssl, const char* line) { session_of(ssl).take_secret(line); });
  SSL_CTX_set_msg_callback(context, [](int writes, int /*version*/, int type, const void* bytes,
                                       std::size_t size, SSL* ssl, void* /*user*/) {
    if (writes != 0) session_of(ssl).take_message(type, {static_cast<const std::uint8_t*>(bytes), size});
  });
  // With these groups a client's hello fits one datagram.
  if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set1_groups_list(context, "X25519:P-256") != 1 ||
      SSL_CTX_set_ciphersuites(
          context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") != 1 ||
      SSL_CTX_add_custom_ext(context, transport_parameters_extension,
                             SSL_EXT_CLIENT_HELLO | SSL_EXT_TLS1_3_ENCRYPTED_EXTENSIONS, add_parameters,
                             nullptr, nullptr, read_parameters, nullptr) != 1) {
    throw std::runtime_error{"OpenSSL cannot make a TLS context for QUIC"};
  }
}

TlsSession::TlsSession(SSL_CTX* context) : ssl_{SSL_new(context), SSL_free} {
  if (!ssl_) throw std::bad_alloc{};
  SSL_set_bio(ssl(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
  if (SSL_get_rbio(ssl()) == nullptr || SSL_get_wbio(ssl()) == nullptr || SSL_set_app_data(ssl(), this) != 1)
    throw std::bad_alloc{};
}

TlsSession::~TlsSession() { ngtcp2_crypto_aead_ctx_free(&records_); }

void TlsSession::attach(ngtcp2_conn* conn) noexcept {
  conn_ = conn;
  ngtcp2_conn_is_server(conn) != 0 ? SSL_set_accept_state(ssl()) : SSL_set_connect_state(ssl());
  ngtcp2_conn_set_tls_native_handle(conn, ssl());
}

// A line is a label, the client's random and the secret in hex, with spaces between them.
void TlsSession::take_secret(std::string_view line) {
  const std::string_view label = line.substr(0, line.find(' '));
  const bool for_handshake = label.ends_with("_HANDSHAKE_TRAFFIC_SECRET");
  if (!for_handshake && !label.ends_with("_TRAFFIC_SECRET_0")) return;
  const bool reads = label.starts_with("CLIENT") == (ngtcp2_conn_is_server(conn_) != 0);
  const auto install =
      reads ? ngtcp2_crypto_derive_and_install_rx_key : ngtcp2_crypto_derive_and_install_tx_key;
  const auto level = for_handshake ? NGTCP2_ENCRYPTION_LEVEL_HANDSHAKE : NGTCP2_ENCRYPTION_LEVEL_1RTT;

  std::array<std::uint8_t, EVP_MAX_MD_SIZE> secret{};
  std::size_t size = 0;
  sound_ =
      sound_ &&
      OPENSSL_hexstr2buf_ex(secret.data(), secret.size(), &size, &line[line.rfind(' ') + 1], '\0') == 1 &&
      install(conn_, nullptr, nullptr, nullptr, level, secret.data(), size) == 0 &&
      (!(reads && for_handshake) || begin_records({secret.data(), size}));
  OPENSSL_cleanse(secret.data(), secret.size());
}

// RFC 8446, section 7.3.
bool TlsSession::begin_records(ByteView secret) {
  const ngtcp2_crypto_ctx& suite = *ngtcp2_conn_get_crypto_ctx(conn_);
  const auto expand = [&](std::uint8_t* out, std::size_t size, std::string_view label) {
    return ngtcp2_crypto_hkdf_expand_label(out, size, &suite.md, secret.data(), secret.size(),
                                           bytes_of(label).data(), label.size()) == 0;
  };
  cipher_ = suite.aead;
  std::array<std::uint8_t, EVP_MAX_KEY_LENGTH> key{};
  const bool made = expand(key.data(), ngtcp2_crypto_aead_keylen(&cipher_), "key") &&
                    expand(iv_.data(), iv_.size(), "iv") &&
                    ngtcp2_crypto_aead_ctx_encrypt_init(&records_, &cipher_, key.data(), iv_.size()) == 0;
  OPENSSL_cleanse(key.data(), key.size());
  return made;
}

void TlsSession::take_message(int type, ByteView message) {
  if (type == SSL3_RT_ALERT && message.size() == 2) ngtcp2_conn_set_tls_alert(conn_, message[1]);
  if (type != SSL3_RT_HANDSHAKE || message.empty()) return;
  const bool is_hello = message[0] == SSL3_MT_CLIENT_HELLO || message[0] == SSL3_MT_SERVER_HELLO;
  const auto level = is_hello ? NGTCP2_ENCRYPTION_LEVEL_INITIAL : NGTCP2_ENCRYPTION_LEVEL_HANDSHAKE;
  sound_ = sound_ && ngtcp2_conn_submit_crypto_data(conn_, level, message.data(), message.size()) == 0;
}

// RFC 8446, section 5. Anyone on the path can forge an unprotected message, so none counts once there is a
// key.
bool TlsSession::provide(bool is_protected, ByteView messages) {
  if (messages.empty()) return true;
  if (messages.size() > SSL3_RT_MAX_PLAIN_LENGTH || is_protected != (records_.native_handle != nullptr))
    return false;
  const std::size_t size = messages.size() + (is_protected ? 1 + cipher_.max_overhead : 0);
  Bytes record{static_cast<std::uint8_t>(is_protected ? SSL3_RT_APPLICATION_DATA : SSL3_RT_HANDSHAKE), 3, 3,
               static_cast<std::uint8_t>(size >> 8U), static_cast<std::uint8_t>(size)};
  record.resize(SSL3_RT_HEADER_LENGTH + size);
  std::uint8_t* const body = &record[SSL3_RT_HEADER_LENGTH];
  std::copy(messages.begin(), messages.end(), body);
  if (is_protected) {
    body[messages.size()] = SSL3_RT_HANDSHAKE;
    std::array nonce = iv_;
    for (std::size_t byte = 0; byte < sizeof sequence_; ++byte)
      nonce[nonce.size() - 1 - byte] ^= static_cast<std::uint8_t>(sequence_ >> (8 * byte));
    ++sequence_;
    if (ngtcp2_crypto_encrypt(body, &cipher_, &records_, body, messages.size() + 1, nonce.data(),
                              nonce.size(), record.data(), SSL3_RT_HEADER_LENGTH) != 0) {
      return false;
    }
  }
  return BIO_write(SSL_get_rbio(ssl()), record.data(), static_cast<int>(record.size())) > 0;
}

extern "C" {

int tickferry_tls_provide(SSL* ssl, int is_protected, const std::uint8_t* data, std::size_t size) {
  return without_throwing([&] { return session_of(ssl).provide(is_protected != 0, {data, size}); });
}

int tickferry_tls_set_parameters(SSL* ssl, const std::uint8_t* parameters, std::size_t size) {
  return without_throwing(
      [&] { return session_of(ssl).own_parameters.assign(parameters, parameters + size), true; });
}

void tickferry_tls_peer_parameters(const SSL* ssl, const std::uint8_t** parameters, std::size_t* size) {
  *parameters = session_of(ssl).peer_parameters.data();
  *size = session_of(ssl).peer_parameters.size();
}

}  // extern "C"

}  // namespace tickferry::detail::quic
