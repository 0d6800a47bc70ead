#include "net/webrtc/dtls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <utility>

#include "net/openssl.hpp"
#include "net/webrtc/big_endian.hpp"
#include "platform/native_sockets.hpp"  // for timeval

namespace tickferry::detail::webrtc {
namespace {

const EVP_MD* hash_named(std::string name) {
  for (char& letter : name)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return name == "sha-256"   ? EVP_sha256()
         : name == "sha-384" ? EVP_sha384()
         : name == "sha-512" ? EVP_sha512()
                             : nullptr;
}

/// Empty unless it is usable.
Bytes digest_in(const Fingerprint& fingerprint) {
  const EVP_MD* const hash = hash_named(fingerprint.algorithm);
  Bytes digest(EVP_MAX_MD_SIZE);
  std::size_t size = 0;
  const bool read =
      OPENSSL_hexstr2buf_ex(digest.data(), digest.size(), &size, fingerprint.digest.c_str(), ':') == 1;
  ERR_clear_error();
  digest.resize(read && hash != nullptr && std::cmp_equal(size, EVP_MD_get_size(hash)) ? size : 0);
  return digest;
}

/// Empty if OpenSSL fails.
Bytes digest_of(const X509* certificate, const EVP_MD* hash) {
  Bytes digest(EVP_MAX_MD_SIZE);
  unsigned size = 0;
  digest.resize(X509_digest(certificate, hash, digest.data(), &size) == 1 ? size : 0);
  return digest;
}

void require_of_dtls(bool holds) {
  if (holds) return;
  ERR_clear_error();
  throw std::runtime_error{"OpenSSL cannot set up DTLS"};
}

// OpenSSL's own first wait is a second, which at 5% loss would hold up one join in four.
unsigned next_wait(SSL* /*ssl*/, unsigned last_microseconds) {
  return std::clamp(2 * last_microseconds, 150'000U, 1'500'000U);
}

SSL_CTX* new_settings() {
  prepare_openssl();
  return SSL_CTX_new(DTLS_method());
}

}  // namespace

bool is_usable(const Fingerprint& fingerprint) { return !digest_in(fingerprint).empty(); }

DtlsContext::DtlsContext()
    : settings{new_settings(), SSL_CTX_free},
      wire{BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tickferry"), BIO_meth_free} {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  const std::shared_ptr<X509> certificate = key ? tls::self_signed(key.get(), "tickferry") : nullptr;
  SSL_CTX* const context = settings.get();
  require_of_dtls(context != nullptr && wire && certificate &&
                  SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) == 1 &&
                  SSL_CTX_set_min_proto_version(context, DTLS1_2_VERSION) == 1 &&
                  SSL_CTX_set_cipher_list(context, "ECDHE+AES128+AESGCM:ECDHE+AESGCM") == 1 &&
                  SSL_CTX_set_max_send_fragment(context, 2048) == 1 &&
                  // Nothing uses it, but some peers give up unless SRTP is agreed on.
                  SSL_CTX_set_tlsext_use_srtp(context, "SRTP_AEAD_AES_128_GCM:SRTP_AES128_CM_SHA1_80") == 0);
  SSL_CTX_set_options(context, SSL_OP_NO_QUERY_MTU | SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_max_cert_list(context, 8192);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);

  // DTLS goes on to check that the peer has the key of this certificate.
  const auto verify = [](X509_STORE_CTX* store, void* /*user*/) {
    const auto* ssl =
        static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    try {
      for (const Fingerprint& each : static_cast<const Dtls*>(SSL_get_app_data(ssl))->expected_) {
        const Bytes digest = digest_in(each);
        if (digest.empty() ||
            digest != digest_of(X509_STORE_CTX_get0_cert(store), hash_named(each.algorithm)))
          continue;
        X509_STORE_CTX_set_error(store, X509_V_OK);
        return 1;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, which must not pass through OpenSSL
    }
    return 0;
  };
  SSL_CTX_set_cert_verify_callback(context, verify, nullptr);

  BIO_meth_set_ctrl(wire.get(), [](BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1L : 0L;
  });
  BIO_meth_set_read(wire.get(), [](BIO* bio, char* room, int size) {
    const ByteView datagram = std::exchange(static_cast<Dtls*>(BIO_get_data(bio))->input_, {});
    BIO_clear_retry_flags(bio);
    if (datagram.empty() || std::cmp_greater(datagram.size(), size)) return BIO_set_retry_read(bio), -1;
    return static_cast<int>(text_of(datagram).copy(room, datagram.size()));
  });
  BIO_meth_set_write(wire.get(), [](BIO* bio, const char* datagram, int size) {
    Datagrams& output = static_cast<Dtls*>(BIO_get_data(bio))->output;
    try {
      output.bytes.append(bytes_of({datagram, static_cast<std::size_t>(size)}));
      output.sizes.push_back(static_cast<std::uint16_t>(size));
    } catch (...) {  // out of memory, so they are lost
      output = {};
    }
    return size;
  });

  const Bytes digest = digest_of(certificate.get(), EVP_sha256());
  std::array<char, std::size_t{3} * EVP_MAX_MD_SIZE> text{};
  require_of_dtls(!digest.empty() && OPENSSL_buf2hexstr_ex(text.data(), text.size(), nullptr, digest.data(),
                                                           digest.size(), ':') == 1);
  fingerprint = {"sha-256", text.data()};
}

Dtls::Dtls(std::shared_ptr<const DtlsContext> context, Side role, std::vector<Fingerprint> expected)
    : context_{std::move(context)},
      expected_{std::move(expected)},
      ssl_{SSL_new(context_->settings.get()), SSL_free} {
  BIO* const wire = ssl_ ? BIO_new(context_->wire.get()) : nullptr;
  require_of_dtls(wire != nullptr);
  BIO_set_data(wire, this);
  BIO_set_init(wire, 1);
  SSL_set_bio(ssl_.get(), wire, wire);
  SSL_set_app_data(ssl_.get(), this);
  SSL_set_mtu(ssl_.get(), 1200);
  DTLS_set_timer_cb(ssl_.get(), next_wait);
  role == Side::client ? SSL_set_connect_state(ssl_.get()) : SSL_set_accept_state(ssl_.get());
  check(SSL_do_handshake(ssl_.get()));
}

Dtls::~Dtls() = default;

// Anyone can forge the peer's address. OpenSSL would give up at a record that is too short for its tag, and
// during the handshake keep a hundred that it cannot open yet, each in 17 KiB, where only Finished is needed.
Bytes Dtls::screen(ByteView datagram) {
  constexpr std::size_t record_header = 13;
  constexpr std::size_t nonce_and_tag = 24;
  constexpr std::size_t most_early = 8;
  Bytes kept;
  while (datagram.size() >= record_header) {
    const std::size_t size = record_header + big_endian_at<std::uint16_t>(datagram, 11);
    if (size > datagram.size()) break;
    const auto epoch = big_endian_at<std::uint16_t>(datagram, 3);
    const bool is_sealed = epoch == 1 && size > record_header + nonce_and_tag;
    if (established_ ? is_sealed
                     : epoch == 0 || (is_sealed && datagram[0] != SSL3_RT_APPLICATION_DATA &&
                                      ++early_records_ <= most_early))
      kept.insert(kept.end(), datagram.begin(), datagram.begin() + static_cast<std::ptrdiff_t>(size));
    datagram = datagram.subspan(size);
  }
  return kept;
}

std::vector<Bytes> Dtls::receive(ByteView datagram) {
  const Bytes kept = screen(datagram);
  input_ = kept;
  std::vector<Bytes> records;
  std::array<std::uint8_t, 2048> record;  // NOLINT(cppcoreguidelines-pro-type-member-init): written first
  int size = 0;
  while ((size = SSL_read(ssl_.get(), record.data(), static_cast<int>(record.size()))) > 0)
    records.emplace_back(record.begin(), record.begin() + size);
  input_ = {};
  check(size);
  established_ = established_ || SSL_is_init_finished(ssl_.get()) != 0;
  return records;
}

void Dtls::send(ByteView record) {
  if (SSL_write(ssl_.get(), record.data(), static_cast<int>(record.size())) > 0) return;
  ERR_clear_error();
  throw Fault{Cause::transport_error, "DTLS cannot send"};
}

Duration Dtls::advance() {
  if (established_) return Duration::max();
  if (DTLSv1_handle_timeout(ssl_.get()) < 0) {
    ERR_clear_error();
    throw Fault{Cause::handshake_timeout, "the peer does not answer the DTLS handshake"};
  }
  timeval left{};
  if (DTLSv1_get_timeout(ssl_.get(), &left) != 1) return Duration::max();
  return std::chrono::seconds{left.tv_sec} + std::chrono::microseconds{left.tv_usec};
}

void Dtls::close() noexcept {
  if (established_ && SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
}

bool Dtls::is_closed_by_peer() const noexcept {
  return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
}

void Dtls::check(int result) const {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) return;
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (SSL_get_verify_result(ssl_.get()) == X509_V_ERR_APPLICATION_VERIFICATION)
    throw Fault{Cause::bad_handshake, "the peer's certificate does not have the fingerprint of its offer"};
  throw Fault{established_ ? Cause::transport_error : Cause::bad_handshake,
              std::string{"DTLS has failed: "} + (reason != nullptr ? reason : "a bad message")};
}

}  // namespace tickferry::detail::webrtc
