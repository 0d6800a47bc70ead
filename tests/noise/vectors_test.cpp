#include "support/vectors.hpp"

#include <gmock/gmock.h>

#include <map>

#include "../../peers/src/formats/aes.hpp"
#include "peers/wired_chain.hpp"
#include "support/paths.hpp"
#include "tickferry/detail/codec.hpp"
#include "tickferry/detail/noise.hpp"

namespace tickferry::test {
namespace {

// Noise_NK_25519_AESGCM_SHA256 in vectors/cacophony.txt of the Cacophony project, which is in the public
// domain.
TEST(NoiseVectors, ThePublishedHandshakeAndItsTransportMessages) {
  const Bytes prologue = from_hex("4a6f686e2047616c74");
  const Key identity = key_from_hex("4a3acbfdb163dec651dfa3194dece676d437029c62a408b4c5ea9114246e4893");
  const Key server_key = key_from_hex("31e0303fd6418d2f8c0e78b91f22e8caed0fbe48656dcf4767e4834f701b8f62");
  const Key client_ephemeral =
      key_from_hex("893e28b9dc6ca8d611ab664754b8ceb7bac5117349a4439a6b0569da977c464a");
  const Key server_ephemeral =
      key_from_hex("bbdb4cdbd309f1a1f2e1456967fe288cadd6f712d65dc7b7793d5e63da6b375b");
  const Bytes first = from_hex(
      "ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944"
      "75ab4d66d222457dd414bc5f296bc7b4078cc7d72af5192628b68bca7d28844b");
  const Bytes second = from_hex(
      "95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843"
      "03c7d89310502baa8299520ba451624c3c0492e2698f8d457c32400b91fd8a");
  const Bytes first_payload = from_hex("4c756477696720766f6e204d69736573");
  const Bytes second_payload = from_hex("4d757272617920526f746862617264");
  EXPECT_EQ(detail::public_key_of(identity), server_key);

  detail::NoiseNK client{prologue, server_key, nullptr};
  detail::NoiseNK server{prologue, server_key, &identity};
  EXPECT_EQ(client.write(client_ephemeral, first_payload), first);
  EXPECT_EQ(server.read(first), first_payload);
  EXPECT_EQ(server.write(server_ephemeral, second_payload), second);
  EXPECT_EQ(client.read(second), second_payload);

  // They take turns, the client first.
  const std::vector<std::pair<const char*, const char*>> messages{
      {"462e20412e20486179656b", "304f70c37c93573099228016d54cb15213af94eb598d1b17df1153"},
      {"4361726c204d656e676572", "a1bf6c954529f29b31d8ae9f67d2c18dbd332aa1a0918690c6d80b"},
      {"4a65616e2d426170746973746520536179",
       "2e8f3e51888360b2b2d83a64dde9943c7dd3c5e84ac7c4b4e2d5cfc025b6c854d3"},
      {"457567656e2042f6686d20766f6e2042617765726b",
       "8498bf41212a8b87c9eeb408274c75b3558fd0530865b5a7932d4b3af812d85b3df27e6f33"}};
  for (const detail::NoiseNK* side : {&client, &server}) {
    EXPECT_EQ(side->hash(), key_from_hex("f8a87aa8add4fea6e33365b89637486c2f6564546ce29d1df9ce9abf78c507d7"));
    std::array<Key, 2> keys{};
    side->split(keys[0], keys[1]);
    for (std::size_t index = 0; index < messages.size(); ++index) {
      const Bytes plain = from_hex(messages[index].first);
      Bytes sealed(plain.size() + detail::tag_size);
      detail::Nonce nonce{};
      nonce.back() = static_cast<std::uint8_t>(index / 2);
      detail::Sealer{keys.at(index % 2)}.seal(nonce, {}, plain, sealed.data());
      EXPECT_EQ(sealed, from_hex(messages[index].second));
    }
  }
}

TEST(NoiseVectors, NoChangedBitAndNoWeakKeyPasses) {
  const Key identity{1};
  const Key server_key = detail::public_key_of(identity);
  const Bytes hello = detail::NoiseNK{{}, server_key, nullptr}.write({2}, {}).value_or(Bytes{});
  EXPECT_TRUE((detail::NoiseNK{{}, server_key, &identity}.read(hello)));
  for (std::size_t index = 0; index < hello.size(); ++index) {
    Bytes changed = hello;
    changed[index] ^= 0x80U;
    EXPECT_FALSE((detail::NoiseNK{{}, server_key, &identity}.read(changed))) << index;
    EXPECT_FALSE((detail::NoiseNK{{}, server_key, &identity}.read(ByteView{hello}.first(index)))) << index;
  }
  for (const Key& small_order : {Key{}, Key{1}})
    EXPECT_FALSE((detail::NoiseNK{{}, small_order, nullptr}.write({2}, {})));
}

/// The lines of the manual's block of vectors for version 2, by their first word.
std::map<std::string, std::vector<Bytes>> second_block() {
  const std::string manual = read_file(source_path("docs/wire-formats.md"));
  std::istringstream words{manual.substr(manual.rfind("```text\n") + 8)};
  std::map<std::string, std::vector<Bytes>> lines;
  for (std::string label, hex; words >> label >> hex && label != "```";)
    lines[label].push_back(from_hex(hex));
  return lines;
}

Key as_key(const std::vector<Bytes>& lines) {
  Key key{};
  std::copy_n(lines.at(0).begin(), key.size(), key.begin());
  return key;
}

TEST(DatagramVectors, TheManualsFramesAreWrittenAndRead) {
  auto lines = second_block();
  WiredChain server{{.format = Format::native}};
  WiredChain client{{.format = Format::native, .side = Side::client}};
  for (WiredChain* end : {&server, &client}) {
    end->chain.enable_compression({.algorithm = Compression::lz4});
    end->chain.enable_encryption(Cipher::aes_gcm_datagram, as_key(lines["key"]));
  }
  const SendOptions unreliable{.reliability = Reliability::unreliable, .channel = 1};
  for (const SendOptions options : {SendOptions{},
                                    {},
                                    {.channel = 1},
                                    unreliable,
                                    unreliable,
                                    {.reliability = Reliability::unreliable_sequenced, .channel = 2}}) {
    server.chain.send(bytes_of("hello"), options);
    server.chain.flush();
  }
  EXPECT_EQ(server.encode(), lines["server"]);
  server.chain.codec().framing().send_goodbye(7, "bye");
  EXPECT_EQ(server.encode(), lines["goodbye"]);

  EXPECT_EQ(client.decode(lines["server"]).batches, Batches(6, {from_hex("68656c6c6f")}));
  EXPECT_EQ(client.decode(lines["goodbye"]).outcome, "ok");
  EXPECT_THAT(client.chain.codec().state.goodbye.get(),
              testing::Pointee(CloseReason{Cause::remote_close, "bye", 7}));
}

TEST(DatagramVectors, TheManualsHandshake) {
  auto lines = second_block();
  const Key identity = as_key(lines["identity"]);
  detail::NoiseNK client{bytes_of("tickferry native 2"), as_key(lines["public-key"]), nullptr};
  detail::NoiseNK server{bytes_of("tickferry native 2"), detail::public_key_of(identity), &identity};
  const auto body = [&](const char* label) {
    return Bytes(lines[label].at(0).begin() + 2, lines[label].at(0).end());
  };
  EXPECT_EQ(client.write(as_key(lines["client-e"]), {}), body("hello"));
  EXPECT_TRUE(server.read(body("hello")));
  EXPECT_EQ(server.write(as_key(lines["server-e"]), {}), body("answer"));
}

}  // namespace
}  // namespace tickferry::test
