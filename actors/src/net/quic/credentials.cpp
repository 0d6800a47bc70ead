#include "net/quic/credentials.hpp"

#include <openssl/bn.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <stdexcept>

#include "net/openssl.hpp"
#include "net/quic/wire.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::quic {
namespace {

void require_of_openssl(bool holds) {
  if (holds) return;
  ERR_clear_error();
  throw std::runtime_error{"OpenSSL cannot set up TLS for QUIC"};
}

tls::Context new_context() {
  prepare_openssl();
  tls::Context context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  require_of_openssl(context != nullptr);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  TlsSession::prepare(context.get());
  return context;
}

/// The X25519 key of the same point as an Ed25519 one: u = (1 + y) / (1 - y), by RFC 7748.
std::optional<Key> agreement_key_of(const EVP_PKEY* signer) {
  Key key{};
  std::size_t size = key.size();
  if (signer == nullptr || EVP_PKEY_get_id(signer) != EVP_PKEY_ED25519 ||
      EVP_PKEY_get_raw_public_key(signer, key.data(), &size) != 1) {
    return std::nullopt;
  }
  key.back() &= 0x7fU;  // the sign of x
  const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> owner{BN_CTX_new(), BN_CTX_free};
  BN_CTX* const numbers = owner.get();
  if (numbers == nullptr) return std::nullopt;
  BN_CTX_start(numbers);
  BIGNUM* const prime = BN_CTX_get(numbers);
  BIGNUM* const point = BN_CTX_get(numbers);
  BIGNUM* const divisor = BN_CTX_get(numbers);
  const int length = static_cast<int>(key.size());
  const bool mapped = divisor != nullptr && BN_set_bit(prime, 255) == 1 && BN_sub_word(prime, 19) == 1 &&
                      BN_lebin2bn(key.data(), length, point) != nullptr &&
                      BN_mod_sub(divisor, BN_value_one(), point, prime, numbers) == 1 &&
                      BN_mod_inverse(divisor, divisor, prime, numbers) != nullptr &&
                      BN_add_word(point, 1) == 1 && BN_mod_mul(point, point, divisor, prime, numbers) == 1 &&
                      BN_bn2lebinpad(point, key.data(), length) == length;
  BN_CTX_end(numbers);
  return mapped ? std::optional{key} : std::nullopt;
}

// TLS goes on to check that the server has signed the handshake with the key of this certificate.
int check_key(X509_STORE_CTX* store, void* /*user*/) {
  const auto* ssl =
      static_cast<const SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
  const auto& expected = static_cast<const TlsSession*>(SSL_get_app_data(ssl))->expected_key;
  if (expected && agreement_key_of(X509_get0_pubkey(X509_STORE_CTX_get0_cert(store))) == expected) return 1;
  X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
  return 0;
}

int choose_protocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned size, void* own) {
  for (ByteView rest{offered, size}; !rest.empty() && rest[0] < rest.size();
       rest = rest.subspan(1U + rest[0])) {
    if (text_of(rest.subspan(1, rest[0])) != *static_cast<const std::string_view*>(own)) continue;
    *chosen = &rest[1];
    *chosen_size = rest[0];
    return SSL_TLSEXT_ERR_OK;
  }
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

ServerCredentials::ServerCredentials(const ListenOptions& options, const tls::Certificate::Logger& log)
    : protocol_{protocol_name(options.format.value_or(Format::native))}, context_{new_context()} {
  if (!options.certificate_file.empty())
    from_files_.emplace("", options.certificate_file, options.key_file, log);
  if (const auto& seed = options.identity ? IdentityAccess::signing_key(*options.identity) : std::nullopt) {
    own_key_.reset(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed->data(), seed->size()));
    require_of_openssl(own_key_ != nullptr);
    own_certificate_ = tls::self_signed(own_key_.get(), std::string{identity_name});
  }
  SSL_CTX_set_options(context_.get(), SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_alpn_select_cb(context_.get(), choose_protocol, &protocol_);
  SSL_CTX_set_cert_cb(
      context_.get(),
      [](SSL* ssl, void* self) {
        try {
          return static_cast<ServerCredentials*>(self)->show_certificate(ssl) ? 1 : 0;
        } catch (...) {
          return 0;
        }
      },
      this);
}

bool ServerCredentials::show_certificate(SSL* ssl) {
  const char* const asked = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  if (!from_files_ || (own_key_ && asked != nullptr && asked == identity_name))
    return SSL_use_cert_and_key(ssl, own_certificate_.get(), own_key_.get(), nullptr, 1) == 1;
  SSL_CTX* const loaded = from_files_->context(std::chrono::steady_clock::now()).get();
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(loaded, static_cast<void*>(&chain));
  return SSL_use_cert_and_key(ssl, SSL_CTX_get0_certificate(loaded), SSL_CTX_get0_privatekey(loaded), chain,
                              1) == 1;
}

std::unique_ptr<TlsSession> ServerCredentials::new_session() const {
  return std::make_unique<TlsSession>(context_.get());
}

std::unique_ptr<TlsSession> ClientCredentials::new_session(const Expectation& expected) {
  if (expected.key && !by_key_) {
    by_key_ = new_context();
    SSL_CTX_set_verify(by_key_.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_cert_verify_callback(by_key_.get(), check_key, nullptr);
  }
  auto session =
      std::make_unique<TlsSession>((expected.key ? by_key_ : by_authority_.of(expected.ca_file)).get());
  SSL* const ssl = session->ssl();
  std::string protocols{protocol_name(expected.format)};
  protocols.insert(0, 1, static_cast<char>(protocols.size()));
  require_of_openssl(
      SSL_set_alpn_protos(ssl, bytes_of(protocols).data(), static_cast<unsigned>(protocols.size())) == 0);

  std::string name = expected.key ? std::string{identity_name} : expected.host;
  const bool is_name = kind_of_host(name) == HostKind::name;
  if (is_name)
    require_of_openssl(SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) ==
                       1);
  if (expected.key) {
    session->expected_key = expected.key->bytes;
  } else {
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require_of_openssl(is_name ? SSL_set1_host(ssl, name.c_str()) == 1
                               : X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1);
  }
  return session;
}

CloseReason why_handshake_failed(const TlsSession& session) {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  const long verdict = SSL_get_verify_result(session.ssl());
  if (verdict == X509_V_ERR_APPLICATION_VERIFICATION)
    return {Cause::wrong_server_key, "the server does not have the identity that server_key belongs to"};
  if (verdict != X509_V_OK) {
    return {Cause::transport_error, std::string{"the server's certificate is refused: "} +
                                        X509_verify_cert_error_string(verdict) +
                                        "; if it has an identity and no certificate, give its server_key"};
  }
  return {Cause::bad_handshake,
          std::string{"TLS has failed: "} + (reason != nullptr ? reason : "a bad message")};
}

}  // namespace tickferry::detail::quic
