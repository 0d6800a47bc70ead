// The files that [remote] names.
#include "remote/credentials.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>
#include <stdexcept>

#include "tickferry/detail/text_decoder.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {
namespace {

// Otherwise OpenSSL asks the terminal for a passphrase.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

/// The file of one setting. `problem` is what to say if it is of no use.
class PemFile {
 public:
  PemFile(const char* setting, const std::string& file, const char* problem)
      : name_{std::string{setting} + ": " + printable(file)}, problem_{problem} {
    constexpr std::size_t most = std::size_t{16} << 20U;
    try {
      text_ = read_text(std::u8string{file.begin(), file.end()}, most);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{name_ + " " + problem_ + " (" + error.what() + ")"};
    }
    source_.reset(BIO_new_mem_buf(text_.data(), static_cast<int>(text_.size())));
    require(source_ && text_.size() <= most);
  }
  PemFile(const PemFile&) = delete;
  PemFile& operator=(const PemFile&) = delete;
  ~PemFile() { OPENSSL_cleanse(text_.data(), text_.size()); }

  [[nodiscard]] BIO* get() const noexcept { return source_.get(); }

  /// Null after the last.
  [[nodiscard]] auto next_certificate() const {
    std::unique_ptr<X509, decltype(&X509_free)> next{
        PEM_read_bio_X509_AUX(get(), nullptr, no_passphrase, nullptr), X509_free};
    require(next || ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE);
    return next;
  }

  void require(bool holds, const char* problem = nullptr) const {
    const char* const reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    if (holds) return;
    throw std::runtime_error{name_ + " " + (problem != nullptr ? problem : problem_) +
                             (reason != nullptr ? std::string{" ("} + reason + ")" : "")};
  }

 private:
  std::string name_;
  const char* problem_;
  std::string text_;
  std::unique_ptr<BIO, decltype(&BIO_free)> source_{nullptr, BIO_free};
};

void use_certificates(SSL_CTX* context, const PemFile& file) {
  const auto own = file.next_certificate();
  file.require(own && SSL_CTX_use_certificate(context, own.get()) == 1);
  file.require(X509_cmp_current_time(X509_get0_notAfter(own.get())) >= 0, "has expired");
  while (const auto issuer = file.next_certificate())
    file.require(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1);
}

void use_key(SSL_CTX* context, const PemFile& file) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      PEM_read_bio_PrivateKey(file.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free};
  file.require(key && SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
               SSL_CTX_check_private_key(context) == 1);
}

void trust(SSL_CTX* context, const PemFile& file) {
  auto authority = file.next_certificate();
  file.require(authority != nullptr);
  for (; authority; authority = file.next_certificate())
    file.require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1);
}

}  // namespace

TlsContext load_credentials(const RemoteConfig& config) {
  ERR_clear_error();
  TlsContext context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  if (!context || SSL_CTX_set_cipher_list(context.get(), "HIGH:!aNULL:!MD5") != 1)
    throw std::runtime_error{"remote: OpenSSL cannot make a TLS context"};
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  use_certificates(context.get(), {"remote.certificate_file", config.certificate_file,
                                   "cannot be loaded as a PEM certificate"});
  use_key(context.get(),
          {"remote.key_file", config.key_file, "cannot be loaded as the certificate's unencrypted PEM key"});
  trust(context.get(), {"remote.ca_file", config.ca_file, "cannot be loaded as PEM certificates"});
  return context;
}

}  // namespace tickferry::detail
