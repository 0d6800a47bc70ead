#include "handshake.hpp"

#include <cryptopp/base64.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "packets.hpp"

namespace bedrock_server {
namespace {

using nlohmann::json;
using tickferry::bytes_of;
using tickferry::KeyPair;

std::string pass_through(CryptoPP::BufferedTransformation&& filter, ByteView input) {
  filter.PutMessageEnd(input.data(), input.size());
  std::string output(filter.MaxRetrievable(), '\0');
  filter.Get(reinterpret_cast<CryptoPP::byte*>(output.data()), output.size());
  return output;
}

std::string base64(ByteView bytes) { return pass_through(CryptoPP::Base64Encoder{nullptr, false}, bytes); }
std::string base64url(ByteView bytes) { return pass_through(CryptoPP::Base64URLEncoder{}, bytes); }

std::string from_base64url(std::string_view text) {
  return pass_through(CryptoPP::Base64URLDecoder{}, bytes_of(text));
}
std::string key_in(const json& field) {
  return pass_through(CryptoPP::Base64Decoder{}, bytes_of(field.get<std::string>()));
}

json parse_identity(std::string_view text) {
  constexpr std::size_t longest = 65'536;
  if (text.size() > longest) throw std::runtime_error{"the login's identity is longer than 64 KiB"};
  return json::parse(text);
}

/// A JSON web token: header, claims and signature, with dots between them.
class Token {
 public:
  explicit Token(std::string_view text)
      : text_{text}, first_dot_{text.find('.')}, last_dot_{text.rfind('.')} {
    if (first_dot_ == last_dot_) throw std::runtime_error{"a token has fewer than three parts"};
  }

  [[nodiscard]] json header() const { return parse_identity(from_base64url(text_.substr(0, first_dot_))); }
  [[nodiscard]] json claims() const {
    return parse_identity(from_base64url(text_.substr(first_dot_ + 1, last_dot_ - first_dot_ - 1)));
  }
  [[nodiscard]] std::string own_key() const { return key_in(header().at("x5u")); }

  /// Always as ES384, whatever its header says.
  void verify(const std::string& key, const std::string& name) const {
    const std::string signature = from_base64url(text_.substr(last_dot_ + 1));
    if (!KeyPair::verify(bytes_of(key), bytes_of(text_.substr(0, last_dot_)), bytes_of(signature)))
      throw std::runtime_error{"the signature of " + name + " is wrong"};
  }

 private:
  std::string_view text_;
  std::size_t first_dot_;
  std::size_t last_dot_;
};

/// The client's key. A server that authenticates would also require Mojang's key in the chain, or check the
/// single token against the keys that Mojang's service publishes.
std::string verify_identity(const json& identity) {
  if (const std::string text = identity.value("Token", ""); !text.empty()) {
    const Token token{text};
    if (token.header().contains("x5u")) token.verify(token.own_key(), "the identity");  // an offline client's
    return key_in(token.claims().at("cpk"));
  }
  const json chain = identity.contains("Certificate")
                         ? parse_identity(identity.at("Certificate").get<std::string>()).at("chain")
                         : identity.at("chain");
  if (chain.empty() || chain.size() > 3) throw std::runtime_error{"an identity chain has 1 to 3 tokens"};
  std::string key = Token{chain.at(0).get_ref<const std::string&>()}.own_key();
  for (const json& link : chain) {  // each names the signer of the next
    const Token token{link.get_ref<const std::string&>()};
    token.verify(key, "the identity");
    key = key_in(token.claims().at("identityPublicKey"));
  }
  return key;
}

}  // namespace

Handshake answer_login(ByteView login) {
  const LoginTokens tokens = read_login(login);
  const std::string client_key = verify_identity(parse_identity(tokens.identity));
  Token{tokens.client_data}.verify(client_key, "the client data");

  const KeyPair server_keys = KeyPair::generate();
  const Bytes salt = tickferry::random_bytes(16);
  const tickferry::Key key = server_keys.agree(bytes_of(client_key), salt);
  const json header{{"alg", "ES384"}, {"x5u", base64(server_keys.public_key())}};
  const json claims{{"salt", base64(salt)}};
  const std::string content = base64url(bytes_of(header.dump())) + "." + base64url(bytes_of(claims.dump()));
  return {content + "." + base64url(server_keys.sign(bytes_of(content))), key};
}

}  // namespace bedrock_server
