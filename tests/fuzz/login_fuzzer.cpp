// The input is tried as a Login packet, as its identity, as an offer's identity and as a key set. Then its
// two lines are signed: as a token's header and claims, and as the claims of a chain. There @ stands for a
// key.
#include <cstdlib>

#include "bedrock/verify.hpp"
#include "login/keys.hpp"
#include "net/bedrock/gate.hpp"

namespace {

using namespace tickferry;
using namespace tickferry::test;
namespace login = detail::login;

struct Server {
  // Nobody is signed in, unless this fuzzer has signed for them.
  void try_login(const login::LoginParts& parts, bool is_vouched_for) {
    for (const bool offline : {false, true}) {
      refusal_once_keys_are_in([&] {
        const bedrock::Player player = login::verify(parts, {offline, true, true}, rules, keys, now).player;
        if (player.signed_in ? !is_vouched_for : !offline) std::abort();
        if (player.signed_in == player.xuid.empty() || player.name.empty() || player.uuid.size() != 36)
          std::abort();
      });
    }
  }
  void try_offer(const std::string& line, bool is_vouched_for) {
    for (const bool offline : {false, true}) {
      refusal_once_keys_are_in([&] {
        const Bytes proved =
            authority::check_offer({line, {{"sha-256", "AA:BB"}}, ""}, {rules.issuer, offline}, keys, now);
        if (!(offline && line.empty()) && (!is_vouched_for || proved != key.public_key())) std::abort();
      });
    }
  }

  const authority::Date now{std::chrono::seconds{1000}};
  const KeyPair key = KeyPair::from_scalar(Bytes(48, 1));
  const std::string client_data = es384(key, "{}");
  const std::string first_link = es384(key, json{{"identityPublicKey", der_of(key)}}.dump());
  const login::Rules rules{{.issuer = "Mojang", .audience = "a"}, true, key.public_key()};
  const ManualClock clock{};
  authority::KeySet keys{authority::KeySource::of({}, [text = issuer().key_set()] { return text; }), &clock,
                         [](LogLevel, std::string_view) {}, [] {}};
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static Server server;
  std::string input(data, data + size);
  refusal_once_keys_are_in([&] {
    const ByteView body = login::body_of({data, size}, login::PacketId::login);
    login::read_protocol(body);
    server.try_login(login::read_login(body), false);
  });
  server.try_login({input, server.client_data}, false);
  server.try_offer(input, false);
  server.try_offer(base64(input), false);
  try {
    authority::parse_key_set(input);
  } catch (const std::runtime_error&) {
  }

  for (std::size_t at = 0; (at = input.find('@')) != std::string::npos;)
    input.replace(at, 1, '"' + der_of(server.key) + '"');
  const std::size_t line_end = input.find('\n');
  if (line_end == std::string::npos) return 0;
  const std::string first = input.substr(0, line_end);
  const std::string second = input.substr(line_end + 1);
  if (first.find("identityPublicKey") != std::string::npos) {
    const json chain{server.first_link, es384(server.key, first), es384(server.key, second)};
    server.try_login({json{{"chain", chain}}.dump(), server.client_data}, true);
  } else {
    const std::string token = issuer().sign(first, second);
    server.try_login({with_token(token), server.client_data}, true);
    server.try_offer(identity_line(token, server.key), true);
  }
  return 0;
}
