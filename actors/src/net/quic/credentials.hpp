#pragma once
// What each end of a handshake shows and checks. One thread at a time.
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/quic/ngtcp2/tls_session.hpp"
#include "net/tcp/tls.hpp"
#include "tickferry/fault.hpp"
#include "tickferry/listener.hpp"

namespace tickferry::detail::quic {

/// A listener's identity, its certificate from a CA, or both.
class ServerCredentials {
 public:
  /// Throws std::runtime_error if a file cannot be used.
  ServerCredentials(const ListenOptions& options, const tls::Certificate::Logger& log);
  ServerCredentials(const ServerCredentials&) = delete;
  ServerCredentials& operator=(const ServerCredentials&) = delete;
  ~ServerCredentials() = default;

  /// It must not be stepped after this object's end.
  [[nodiscard]] std::unique_ptr<TlsSession> new_session() const;

 private:
  bool show_certificate(SSL* ssl);

  std::string_view protocol_;
  const tls::Context context_;
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> own_key_{nullptr, EVP_PKEY_free};
  std::shared_ptr<X509> own_certificate_;
  std::optional<tls::Certificate> from_files_;
};

/// Whom a client takes for its server.
struct Expectation {
  Format format = Format::native;
  std::string host{};
  std::optional<PublicKey> key{};  // or else a certificate for that host
  std::string ca_file{};
};

class ClientCredentials {
 public:
  /// It may read files. Throws std::runtime_error.
  std::unique_ptr<TlsSession> new_session(const Expectation& expected);

 private:
  tls::Context by_key_;
  tls::Trusts by_authority_{TlsSession::prepare};
};

/// Why this end has refused a handshake. It clears the thread's errors in OpenSSL.
CloseReason why_handshake_failed(const TlsSession& session);

}  // namespace tickferry::detail::quic
