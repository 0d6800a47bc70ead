#include "handshake.hpp"

#include <cryptopp/base64.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace bedrock_server {
namespace {

using tickferry::bytes_of;
using tickferry::ByteView;

std::string pass_through(CryptoPP::BufferedTransformation&& filter, ByteView input) {
  filter.PutMessageEnd(input.data(), input.size());
  std::string output(filter.MaxRetrievable(), '\0');
  filter.Get(reinterpret_cast<CryptoPP::byte*>(output.data()), output.size());
  return output;
}

std::string base64(ByteView bytes) { return pass_through(CryptoPP::Base64Encoder{nullptr, false}, bytes); }
std::string base64url(ByteView bytes) { return pass_through(CryptoPP::Base64URLEncoder{}, bytes); }

std::string public_key_of(std::string_view token) {
  constexpr std::size_t longest_header = 4096;
  const std::size_t dot = token.find('.');
  if (dot > longest_header) throw std::runtime_error{"the login holds no token"};
  const auto header =
      nlohmann::json::parse(pass_through(CryptoPP::Base64URLDecoder{}, bytes_of(token.substr(0, dot))));
  return pass_through(CryptoPP::Base64Decoder{}, bytes_of(header.at("x5u").get<std::string>()));
}

}  // namespace

Handshake answer_login(const tickferry::KeyPair& server_keys, std::string_view client_token) {
  const tickferry::Bytes salt = tickferry::random_bytes(16);
  const tickferry::Key key = server_keys.agree(bytes_of(public_key_of(client_token)), salt);

  const nlohmann::json header{{"alg", "ES384"}, {"x5u", base64(server_keys.public_key())}};
  const nlohmann::json claims{{"salt", base64(salt)}};
  const std::string content = base64url(bytes_of(header.dump())) + "." + base64url(bytes_of(claims.dump()));
  return {content + "." + base64url(server_keys.sign(bytes_of(content))), key};
}

}  // namespace bedrock_server
