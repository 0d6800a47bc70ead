#include "tickferry/identity.hpp"

#include <fstream>

#include "actors/actor_wire.hpp"
#include "actors/rig.hpp"
#include "support/scratch_folder.hpp"
#include "support/system.hpp"
#include "support/utf16.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using testing::AllOf;
using testing::Not;
using testing::ThrowsMessage;

// Alice's key pair in RFC 7748, section 6.1.
const std::string alice_private = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
const std::string alice_public = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a";
const std::string alice = "tickferry-identity-1:" + alice_private;

TEST(Identity, ReadsAsItIsReallySaved) {
  for (const std::string& text :
       {alice, alice + "\n", alice + "\r\n\r\n", "\xEF\xBB\xBF" + alice + " \r", "\n\t" + alice})
    EXPECT_EQ(Identity::parse(text).public_key().to_string(), alice_public);
  EXPECT_EQ(Identity::parse(alice).to_secret_text(), alice + "\n");
  EXPECT_EQ(PublicKey::parse(" 8520F009" + alice_public.substr(8) + "\r\n").to_string(), alice_public);
  EXPECT_NE(Identity::generate().public_key(), Identity::generate().public_key());
}

TEST(Identity, LoadsFromAFileInUtf16) {
  const test::ScratchFolder folder;
  const std::string file = folder.write("identity", test::saved_as_utf16(alice + "\r\n"));
  EXPECT_EQ(Identity::load(file).public_key().to_string(), alice_public);
}

TEST(Identity, ARefusalNamesItsCauseAndQuotesNoSecret) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not an identity"},
      {alice_public, "looks like a public key"},
      {"tickferry-identity-3:" + alice_private, "not of version 1 or 2"},
      {alice.substr(0, alice.size() - 1), "damaged"},
      {alice + "\n" + alice, "damaged"},
      {alice.substr(0, alice.size() - 2) + "-1", "damaged"},
      {"\xFF\xFE" + alice, "UTF-16"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { Identity::parse(each.first); },
                ThrowsMessage<ConfigError>(AllOf(HasSubstr(each.second), Not(HasSubstr("77076d")))));
  }
}

TEST(HandshakeTable, RefusesWhatWouldNotBeSecure) {
  const std::string native = "codec.format = 'native'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"handshake.identity_file = 'a'", R"(set codec.format = "native")"},
      {native + "codec.cipher = 'none'\nhandshake.identity_file = 'a'", "remove this key"},
      {native + "handshake.server_key = 'abc'", "64 hex digits"},
      {native + "handshake.server_key = '" + alice + "'", "must stay secret"},
      {native + "handshake.identity_file = '" + alice + "'", "name its file"},
      {native + "handshake.server_key = " + alice, "not valid TOML"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { Config::parse(each.first); },
                ThrowsMessage<ConfigError>(AllOf(HasSubstr(each.second), Not(HasSubstr("77076d")))));
  }
}

TEST(HandshakeTable, SecuresConnectionsThatBringNoKey) {
  const std::string folder = make_temporary_folder();
  Config config = Config::parse("network.async = false\ncodec.format = 'native'\nhandshake.server_key = '" +
                                alice_public + "'");
  config.handshake.identity_file = folder + "/server.key";
  EXPECT_EQ(Config::parse(config.to_toml()), config.effective());
  EXPECT_THAT([&] { const Runtime refused{config}; },
              ThrowsMessage<ConfigError>(
                  AllOf(HasSubstr("handshake.identity_file"), HasSubstr("server.key: cannot open"))));

  std::ofstream{config.handshake.identity_file} << alice << '\n';
  Runtime runtime{config};
  remove_folder(folder);
  auto [near, far] = make_memory_pair();
  const Connection server = runtime.endpoint().open(std::move(near));
  const Connection client = runtime.endpoint().open(std::move(far), {.side = Side::client});
  client.send(bytes_of("hello"));
  runtime.endpoint().flush();
  Received received;
  ASSERT_TRUE(eventually([&] {
    return runtime.endpoint().drain(), (received = server.receive()).status != ReceiveStatus::no_data;
  }));
  EXPECT_EQ(text_of(received.packet.bytes()), "hello");
  EXPECT_THROW(server.enable_encryption({}), std::logic_error);
}

TEST(HandshakeTable, LeavesATransportWhoseTlsHasUsedTheKeys) {
  const ScratchFolder folder;
  const Runtime runtime{
      {.network = {.async = false},
       .codec = {.format = Format::native},
       .handshake = {.identity_file = folder.write("key", alice), .server_key = alice_public}}};
  for (const Side side : {Side::server, Side::client}) {
    const auto end = std::make_shared<ActorWire>();
    auto [near, far] = make_memory_pair();
    const Connection connection =
        runtime.endpoint().open(ActorWire::transport(end, std::move(near)), {.side = side});
    runtime.endpoint().flush();
    EXPECT_TRUE(end->taken().empty()) << "there is no hello";
    connection.send(bytes_of("at once"));
    runtime.endpoint().flush();
    EXPECT_EQ(end->taken().size(), 1U) << "it waits for no handshake";
  }
}

}  // namespace
}  // namespace tickferry::test
