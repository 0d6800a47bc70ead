#pragma once
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace tickferry::test {

struct CertificateOptions {
  const char* hosts = "DNS:localhost,IP:127.0.0.1";
  long seconds = 86'400;  ///< Until it expires.
  bool signs = false;     ///< With no issuer, it is a CA anyway.
};

/// A key and a certificate, saved in `folder` as NAME.key and NAME.pem.
class Certificate {
 public:
  Certificate(const std::string& folder, const std::string& name, const Certificate* issuer = nullptr,
              CertificateOptions options = {}) {
    const Certificate& signer = issuer != nullptr ? *issuer : *this;
    X509* const made = certificate_.get();
    X509_set_version(made, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(made), -60);
    X509_gmtime_adj(X509_getm_notAfter(made), options.seconds);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(made, X509_get_subject_name(signer.certificate_.get()));
    X509_set_pubkey(made, key_.get());
    extend(NID_basic_constraints, issuer == nullptr || options.signs ? "CA:TRUE" : "CA:FALSE");
    extend(NID_subject_alt_name, options.hosts);
    if (X509_sign(made, signer.key_.get(), EVP_sha256()) == 0)
      throw std::runtime_error{"cannot sign " + name};
    PEM_write_bio_X509(open(folder + "/" + name + ".pem").get(), made);
    save_key(folder + "/" + name + ".key", {});
  }

  void save_key(const std::string& file, std::string passphrase) const {
    PEM_write_bio_PrivateKey(open(file).get(), key_.get(), passphrase.empty() ? nullptr : EVP_aes_256_cbc(),
                             nullptr, 0, nullptr, passphrase.data());
  }

 private:
  void extend(int kind, const char* value) const {
    X509_EXTENSION* const extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value);
    X509_add_ext(certificate_.get(), extension, -1);
    X509_EXTENSION_free(extension);
  }

  static std::unique_ptr<BIO, decltype(&BIO_free)> open(const std::string& file) {
    return {BIO_new_file(file.c_str(), "w"), BIO_free};
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                           EVP_PKEY_free};
  std::unique_ptr<X509, decltype(&X509_free)> certificate_{X509_new(), X509_free};
};

/// Two CAs, a server and a client under "ours", a stranger under "theirs", and the client's key as
/// locked.key.
inline void make_certificates(const std::string& folder) {
  const Certificate ours{folder, "ours"};
  const Certificate theirs{folder, "theirs"};
  const Certificate server{folder, "server", &ours};
  const Certificate stranger{folder, "stranger", &theirs};
  Certificate{folder, "client", &ours}.save_key(folder + "/locked.key", "for-this-test");
}

}  // namespace tickferry::test
