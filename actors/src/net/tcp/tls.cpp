#include "net/tcp/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <stdexcept>
#include <utility>

#include "net/openssl.hpp"
#include "platform/roots.hpp"
#include "tickferry/bytes.hpp"
#include "tickferry/detail/text_decoder.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::tls {
namespace {

constexpr const char* not_a_chain = "cannot be loaded as a PEM certificate";
constexpr const char* not_a_key = "cannot be loaded as the certificate's unencrypted PEM key";
constexpr const char* not_authorities = "cannot be loaded as PEM certificates";

using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

// Otherwise OpenSSL asks the terminal for a passphrase.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

/// `problem` is what to say if it is of no use.
class PemFile {
 public:
  PemFile(const File& file, const char* problem)
      : name_{file.setting + ": " + printable(file.path)}, problem_{problem} {
    constexpr std::size_t most = std::size_t{16} << 20U;
    try {
      text_ = read_text(std::u8string{file.path.begin(), file.path.end()}, most);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{name_ + " " + problem_ + " (" + error.what() + ")"};
    }
    prepare_openssl();
    source_.reset(BIO_new_mem_buf(text_.data(), static_cast<int>(text_.size())));
    require(source_ && text_.size() <= most);
  }
  PemFile(const PemFile&) = delete;
  PemFile& operator=(const PemFile&) = delete;
  ~PemFile() { OPENSSL_cleanse(text_.data(), text_.size()); }

  [[nodiscard]] BIO* get() const noexcept { return source_.get(); }
  [[nodiscard]] std::size_t hash() const noexcept { return std::hash<std::string>{}(text_); }

  /// Null after the last.
  [[nodiscard]] OwnedCertificate next_certificate() const {
    OwnedCertificate next{PEM_read_bio_X509_AUX(get(), nullptr, no_passphrase, nullptr), X509_free};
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

Context make_context(int verify_mode) {
  prepare_openssl();
  Context context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  if (!context || SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20") != 1 ||
      SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1)
    throw std::runtime_error{"OpenSSL cannot make a TLS context"};
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);  // tickets cost a server no memory
  SSL_CTX_set_verify(context.get(), verify_mode, nullptr);
  return context;
}

void use_pair(SSL_CTX* context, const PemFile& chain, const PemFile& key_file) {
  const OwnedCertificate own = chain.next_certificate();
  chain.require(own != nullptr, "holds no PEM certificate");
  chain.require(SSL_CTX_use_certificate(context, own.get()) == 1);
  chain.require(X509_cmp_current_time(X509_get0_notAfter(own.get())) >= 0, "has expired");
  while (const OwnedCertificate issuer = chain.next_certificate())
    chain.require(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1);

  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      PEM_read_bio_PrivateKey(key_file.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free};
  key_file.require(key != nullptr);
  key_file.require(X509_check_private_key(own.get(), key.get()) == 1,
                   "is not the key of the first certificate");
  key_file.require(SSL_CTX_use_PrivateKey(context, key.get()) == 1);
}

void trust(SSL_CTX* context, const PemFile& file) {
  OwnedCertificate authority = file.next_certificate();
  file.require(authority != nullptr);
  for (; authority; authority = file.next_certificate())
    file.require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1);
}

void trust_the_system(SSL_CTX* context) {
  const auto roots = platform::root_certificates();
  if (!roots) SSL_CTX_set_default_verify_paths(context);
  for (const std::string& root : roots.value_or(std::vector<std::string>{})) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(root.data());
    if (const OwnedCertificate read{d2i_X509(nullptr, &bytes, static_cast<long>(root.size())), X509_free})
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), read.get());
  }
  ERR_clear_error();
}

}  // namespace

Context mutual_context(const File& chain, const File& key, const File& authorities) {
  Context context = make_context(SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT);
  use_pair(context.get(), {chain, not_a_chain}, {key, not_a_key});
  trust(context.get(), {authorities, not_authorities});
  return context;
}

Context client_context(const File& authorities) {
  Context context = make_context(SSL_VERIFY_PEER);
  authorities.path.empty() ? trust_the_system(context.get())
                           : trust(context.get(), {authorities, not_authorities});
  return context;
}

std::shared_ptr<X509> self_signed(EVP_PKEY* key, const std::string& name) {
  std::shared_ptr<X509> owner{X509_new(), X509_free};
  X509* const made = owner.get();
  X509_NAME* const subject = made != nullptr ? X509_get_subject_name(made) : nullptr;
  if (subject == nullptr || X509_set_version(made, X509_VERSION_3) != 1 ||
      ASN1_INTEGER_set(X509_get_serialNumber(made), 1) != 1 ||
      ASN1_TIME_set_string_X509(X509_getm_notBefore(made), "20000101000000Z") != 1 ||
      ASN1_TIME_set_string_X509(X509_getm_notAfter(made), "99991231235959Z") != 1 ||
      X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, bytes_of(name).data(), -1, -1, 0) != 1 ||
      X509_set_issuer_name(made, subject) != 1 || X509_set_pubkey(made, key) != 1 ||
      X509_sign(made, key, nullptr) == 0) {
    ERR_clear_error();
    throw std::runtime_error{"OpenSSL cannot make a certificate"};
  }
  return owner;
}

const Context& Trusts::of(const std::string& ca_file) {
  std::error_code ignored;  // loading it says what is wrong
  const auto written =
      std::filesystem::last_write_time(std::u8string{ca_file.begin(), ca_file.end()}, ignored);
  const auto known = loaded_.find(ca_file);
  if (known != loaded_.end() && known->second.written == written) return known->second.context;
  Context context = client_context({"ca_file", ca_file});
  if (prepare_ != nullptr) prepare_(context.get());
  return loaded_.insert_or_assign(ca_file, Loaded{written, std::move(context)}).first->second.context;
}

Certificate::Certificate(const std::string& table, const std::string& chain_file, const std::string& key_file,
                         Logger log)
    : chain_{table + "certificate_file", chain_file},
      key_{table + "key_file", key_file},
      log_{std::move(log)} {
  load();
}

const Context& Certificate::context(std::chrono::steady_clock::time_point now) {
  if (now < next_look_) return context_;
  next_look_ = now + std::chrono::seconds{1};
  try {
    if (load()) log_(LogLevel::info, chain_.setting + ": " + printable(chain_.path) + " has been renewed");
    complaint_.clear();
  } catch (const std::runtime_error& error) {
    if (std::exchange(complaint_, error.what()) != error.what())
      log_(LogLevel::warning, complaint_ + "; the old certificate stays in use");
  }
  return context_;
}

// It goes by their text, since a copy may keep a file's time, and a renewal its size.
bool Certificate::load() {
  const PemFile chain{chain_, not_a_chain};
  const PemFile key{key_, not_a_key};
  const std::size_t seen = (chain.hash() * 31) + key.hash();
  if (context_ && seen == loaded_) return false;
  Context renewed = make_context(SSL_VERIFY_NONE);
  use_pair(renewed.get(), chain, key);
  context_ = std::move(renewed);
  loaded_ = seen;
  return true;
}

}  // namespace tickferry::detail::tls
