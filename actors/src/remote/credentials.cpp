// The check of the files that [remote] names.
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <stdexcept>
#include <system_error>

#include "remote/remote.hpp"
#include "support/log.hpp"

namespace tickferry::detail {
namespace {

[[noreturn]] void refuse(const char* key, const std::string& file, const std::string& problem) {
  const unsigned long error = ERR_peek_error();
  const char* reason = ERR_reason_error_string(error);
  std::string cause = reason != nullptr ? reason : "";
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) cause = std::generic_category().message(ERR_GET_REASON(error));
  ERR_clear_error();
  throw std::runtime_error{std::string{key} + ": " + printable(file) + " " + problem +
                           (cause.empty() ? "" : " (" + cause + ")")};
}

}  // namespace

void check_credentials(const RemoteConfig& config) {
  ERR_clear_error();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> owner{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX* context = owner.get();
  if (context == nullptr) throw std::runtime_error{"remote: OpenSSL cannot make a TLS context"};
  // Otherwise OpenSSL asks the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  const std::string& certificate = config.certificate_file;
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
    refuse("remote.certificate_file", certificate, "cannot be loaded as a PEM certificate");
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) < 0)
    refuse("remote.certificate_file", certificate, "has expired");
  if (SSL_CTX_use_PrivateKey_file(context, config.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    refuse("remote.key_file", config.key_file, "cannot be loaded as the certificate's unencrypted PEM key");
  if (SSL_CTX_load_verify_locations(context, config.ca_file.c_str(), nullptr) != 1)
    refuse("remote.ca_file", config.ca_file, "cannot be loaded as PEM certificates");
}

}  // namespace tickferry::detail
