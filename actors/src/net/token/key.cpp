#include "net/token/key.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "net/token/openssl_errors.hpp"
#include "tickferry/detail/text_decoder.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::token {
namespace {

constexpr std::size_t shortest_secret = 32;  // RFC 7518, section 3.2
constexpr std::size_t largest_key_text = 16 << 10;
constexpr std::string_view make_a_secret = "make a secret with `openssl rand -hex 32`";
constexpr std::string_view make_a_pair =
    "make one with `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256`";

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Pair = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

[[noreturn]] void refuse_key(std::string_view why, std::string_view remedy) {
  throw std::runtime_error{fmt::format("{}; {}", why, remedy)};
}

Pair read_pem(std::string_view text, decltype(&PEM_read_bio_PUBKEY) read) {
  const Bio source{BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
  // Without this, OpenSSL would ask at the terminal.
  const auto no_password = [](char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; };
  return {source ? read(source.get(), nullptr, no_password, nullptr) : nullptr, EVP_PKEY_free};
}

bool is_p256(const EVP_PKEY& pair) {
  std::array<char, 32> curve{};
  return EVP_PKEY_get_group_name(&pair, curve.data(), curve.size(), nullptr) == 1 &&
         std::string_view{curve.data()} == SN_X9_62_prime256v1;
}

std::string write_pem(const EVP_PKEY& pair, KeyUse use) {
  const Bio sink{BIO_new(BIO_s_mem()), BIO_free};
  const bool written =
      sink && (use == KeyUse::signing
                   ? PEM_write_bio_PrivateKey(sink.get(), &pair, nullptr, nullptr, 0, nullptr, nullptr)
                   : PEM_write_bio_PUBKEY(sink.get(), &pair)) == 1;
  if (!written) refuse_key("OpenSSL cannot use this key", make_a_pair);
  std::string text(BIO_ctrl_pending(sink.get()), '\0');
  BIO_read(sink.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string half_of_pair(std::string_view text, KeyUse use) {
  const ErrorScope errors;
  Pair pair = read_pem(text, PEM_read_bio_PrivateKey);
  const bool can_sign = pair != nullptr;
  if (!pair) pair = read_pem(text, PEM_read_bio_PUBKEY);
  if (!pair && text.find("ENCRYPTED") != std::string_view::npos)
    refuse_key("this key has a password", "save it without one, with `openssl pkey`");
  if (!pair) refuse_key("this PEM text holds no key that can be read", make_a_pair);
  if (!is_p256(*pair)) refuse_key("ES256 needs a key on the curve P-256, and this is another", make_a_pair);
  if (use == KeyUse::signing && !can_sign)
    refuse_key("this is a public key, which cannot sign", "name the private one");
  return write_pem(*pair, use);
}

/// SSH's forms, a JWK, and the body of a PEM. Taken for a secret, any of these would let its readers sign.
bool is_key_in_another_form(std::string_view text) {
  constexpr std::array marks{"ecdsa-sha2-", "ssh-rsa ",   "ssh-ed25519 ",
                             "\"kty\"",     "PUBLIC KEY", "MFkwEwYHKoZIzj0"};
  return std::any_of(marks.begin(), marks.end(),
                     [&](const char* mark) { return text.find(mark) != std::string_view::npos; });
}

}  // namespace

std::string parse_key(std::string_view text, KeyUse use) {
  if (text.size() > largest_key_text) refuse_key("this has over 16 KiB, so it is no key", make_a_secret);
  text = trim(without_bom(text));
  if (text.find('\0') != std::string_view::npos || find_invalid_utf8(text) != std::string_view::npos)
    refuse_key("a key is text, and this is not", make_a_secret);
  if (is_pem(text)) return half_of_pair(text, use);
  if (is_key_in_another_form(text))
    refuse_key("this looks like a key that is not PEM", "save it as PEM, with its BEGIN and END lines");
  if (text.starts_with("tickferry-identity-"))
    refuse_key("this is a server's identity, which signs no tokens", make_a_secret);
  if (text.size() < shortest_secret) {
    refuse_key(fmt::format("a secret needs at least {} bytes, and this has {}", shortest_secret, text.size()),
               make_a_secret);
  }
  return std::string{text};
}

std::string load_key(const std::filesystem::path& file, KeyUse use) {
  const std::u8string utf8 = file.u8string();
  const std::string name{utf8.begin(), utf8.end()};
  if (is_pem(name)) refuse_key("this is a key, and not the name of a file", "name its file");
  try {
    std::string text = read_text(file, largest_key_text);
    std::string key = parse_key(text, use);
    wipe_key(text);
    return key;
  } catch (const NotText&) {
    refuse_key(printable(name) + ": a key is text, and this is not", make_a_secret);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{printable(name) + ": " + error.what()};
  }
}

void wipe_key(std::string& key) noexcept { OPENSSL_cleanse(key.data(), key.size()); }

}  // namespace tickferry::detail::token
