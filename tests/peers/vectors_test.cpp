// The codecs against bytes that other programs made.
#include "support/vectors.hpp"

#include <cryptopp/base64.h>
#include <cryptopp/eccrypto.h>
#include <cryptopp/sha.h>
#include <gmock/gmock.h>

#include <map>

#include "support/paths.hpp"
#include "tickferry/key_pair.hpp"
#include "wired_chain.hpp"

namespace tickferry::test {
namespace {

void switch_on(WiredChain& wired, const VectorCase& vector) {
  CompressionOptions options = vector.compression;
  options.plain_if_larger = false;  // as in the encoder that made the vectors
  wired.chain.enable_compression(options);
  wired.chain.enable_encryption(vector.cipher, vector.key);
}

std::vector<int> id_bytes(const std::vector<Bytes>& frames, const VectorCase& vector) {
  struct Spy final : Peer {
    explicit Spy(std::vector<int>& seen) : ids{seen} {}
    std::optional<ByteView> receive() override {
      const auto payload = next().receive();
      if (payload) ids.push_back(payload->front());
      return payload;
    }
    std::vector<int>& ids;
  };
  std::vector<int> ids;
  ChainOptions options;
  options.peers.push_back({std::make_unique<Spy>(ids), Position::below_compression});
  WiredChain receiver{std::move(options)};
  switch_on(receiver, vector);
  receiver.decode(frames);
  return ids;
}

Bytes from_base64(const std::string& text) {
  Bytes bytes;
  CryptoPP::Base64Decoder decoder{new CryptoPP::VectorSink{bytes}};
  decoder.Put(bytes_of(text).data(), text.size());
  decoder.MessageEnd();
  return bytes;
}

TEST(BedrockVectors, EveryCaseDecodesOrFailsAtItsFrame) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  for (const VectorCase& vector : load_vectors()) {
    SCOPED_TRACE(vector.name);
    WiredChain receiver;
    switch_on(receiver, vector);
    const Decoded decoded = receiver.decode(vector.frames);
    EXPECT_EQ(decoded.outcome, vector.expect) << decoded.detail;
    EXPECT_EQ(decoded.batches.size(), vector.good_frames);
    EXPECT_TRUE(decoded.batches == vector.batches);
  }
}

TEST(BedrockVectors, EncodingMatchesEveryByteOrTheIdByteAndTheContent) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  for (VectorCase& vector : load_vectors()) {
    SCOPED_TRACE(vector.name);
    vector.frames.resize(vector.good_frames);
    WiredChain wired;
    switch_on(wired, vector);
    const std::vector<Bytes> frames = wired.encode(vector.batches);
    EXPECT_TRUE(wired.decode(frames).batches == vector.batches);
    const Compression algorithm = vector.compression.algorithm;
    if (algorithm == Compression::off || algorithm == Compression::none) {
      EXPECT_TRUE(frames == vector.frames);
    } else if (vector.compression.id_byte) {
      EXPECT_EQ(id_bytes(frames, vector), id_bytes(vector.frames, vector));
    }
  }
}

TEST(BedrockVectors, KeysAreDerivedAsRecorded) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  const auto cases = nlohmann::json::parse(read_file(shared_path("vectors/key-derivation/cases.json")));
  ASSERT_FALSE(cases.empty());
  for (const auto& exchange : cases) {
    const auto field = [&](const char* name) { return exchange.at(name).get<std::string>(); };
    const KeyPair server = KeyPair::from_scalar(from_hex(field("server_scalar")));
    EXPECT_EQ(server.public_key(), from_base64(field("server_x5u")));
    EXPECT_EQ(server.agree(from_base64(field("client_x5u")), from_hex(field("salt"))),
              key_from_hex(field("key")));
  }
}

/// The lines of the manual's block of test vectors, by their first word.
std::map<std::string, std::vector<Bytes>> documented_vectors() {
  const std::string manual = read_file(source_path("docs/wire-formats.md"));
  std::istringstream words{manual.substr(manual.find("```text\n") + 8)};
  std::map<std::string, std::vector<Bytes>> lines;
  for (std::string label, hex; words >> label >> hex && label != "```";)
    lines[label].push_back(from_hex(hex));
  return lines;
}

Key documented_key() {
  Key key{};
  std::copy_n(documented_vectors().at("key").at(0).begin(), key.size(), key.begin());
  return key;
}

TEST(NativeVectors, TheManualsFramesDecode) {
  const Batches expected{{from_hex("68656c6c6f")}, {{1}, {2, 3}}, {Bytes(40, 0x61)}};
  for (const Side side : {Side::server, Side::client}) {
    WiredChain receiver{{.format = Format::native, .side = side}};
    receiver.chain.enable_compression({.algorithm = Compression::lz4});
    receiver.chain.enable_encryption(Cipher::aes_gcm, documented_key());
    EXPECT_EQ(receiver.decode(documented_vectors().at(side == Side::server ? "client" : "server")).batches,
              expected);
  }
}

TEST(NativeVectors, TheManualsPayloadsEncryptToItsFrames) {
  struct Replay final : Peer {
    void send(ByteView /*payload*/, SendOptions options) override {
      next().send(payloads.at(count++), options);
    }
    std::vector<Bytes> payloads = documented_vectors().at("payload");
    std::size_t count = 0;
  };
  for (const Side side : {Side::server, Side::client}) {
    ChainOptions options{.format = Format::native, .side = side};
    options.peers.push_back({std::make_unique<Replay>(), Position::below_compression});
    WiredChain sender{std::move(options)};
    sender.chain.enable_encryption(Cipher::aes_gcm, documented_key());
    EXPECT_EQ(sender.encode(Batches(3, {Bytes{0}})),
              documented_vectors().at(side == Side::server ? "server" : "client"));
  }
}

TEST(NativeVectors, PlainBatchesBecomeTheManualsPayloads) {
  WiredChain sender{{.format = Format::native}};
  sender.chain.enable_compression({.algorithm = Compression::lz4, .threshold = 32});
  const auto frames = sender.encode({{from_hex("68656c6c6f")}, {{1}, {2, 3}}, {Bytes(40, 0x61)}});
  auto expected = documented_vectors().at("payload");
  for (Bytes& payload : expected) payload.insert(payload.begin(), 0x01);
  EXPECT_EQ(frames.at(0), expected.at(0));
  EXPECT_EQ(frames.at(1), expected.at(1));
  EXPECT_EQ(Bytes(frames.at(2).begin(), frames.at(2).begin() + 3), from_hex("010229"));
}

TEST(KeyPair, BothEndsAgreeAndTheSaltMatters) {
  const KeyPair server = KeyPair::generate();
  const KeyPair client = KeyPair::generate();
  const Bytes salt = random_bytes(16);
  EXPECT_NE(server.public_key(), client.public_key());
  EXPECT_EQ(server.agree(client.public_key(), salt), client.agree(server.public_key(), salt));
  EXPECT_NE(server.agree(client.public_key(), salt), server.agree(client.public_key(), random_bytes(16)));
}

TEST(KeyPair, BadPublicKeysAreRefused) {
  const KeyPair own = KeyPair::generate();
  const Bytes good = KeyPair::generate().public_key();
  std::vector<Bytes> bad(8, good);
  bad[0].clear();
  bad[1].pop_back();
  bad[2].push_back(0);
  bad[3].back() ^= 1U;                                // off the curve
  bad[4][19] ^= 1U;                                   // another curve
  bad[5][23] = 0x02;                                  // a compressed point
  std::fill(bad[6].begin() + 24, bad[6].end(), 0);    // the origin
  std::fill(bad[7].begin() + 24, bad[7].end(), 255);  // outside the field
  for (const Bytes& key : bad) EXPECT_THROW((void)own.agree(key, {}), std::invalid_argument);
}

TEST(KeyPair, ScalarsOutOfRangeAreRefused) {
  for (const Bytes& scalar : {Bytes{}, Bytes(47, 1), Bytes(49, 1), Bytes(48, 0), Bytes(48, 255)}) {
    EXPECT_THROW(KeyPair::from_scalar(scalar), std::invalid_argument);
  }
}

TEST(KeyPair, SignaturesVerifyAsEs384) {
  const KeyPair pair = KeyPair::generate();
  const Bytes signature = pair.sign(bytes_of("header.payload"));
  ASSERT_EQ(signature.size(), 96U);
  CryptoPP::ArraySource der{pair.public_key().data(), pair.public_key().size(), true};
  CryptoPP::ECDSA<CryptoPP::ECP, CryptoPP::SHA384>::Verifier verifier;
  verifier.AccessKey().Load(der);
  const auto verifies = [&](std::string_view text) {
    return verifier.VerifyMessage(bytes_of(text).data(), text.size(), signature.data(), signature.size());
  };
  EXPECT_TRUE(verifies("header.payload"));
  EXPECT_FALSE(verifies("header.payloae"));
}

// The identity token of an offline login by bedrock-protocol 3.59.0, with its `x5u` and its signature in hex.
TEST(KeyPair, VerifiesARealClientsTokenAndNothingNearIt) {
  const ByteView content = bytes_of(
      "eyJhbGciOiJFUzM4NCIsIng1dSI6Ik1IWXdFQVlIS29aSXpqMENBUVlGSzRFRUFDSURZZ0FFR2JxU3FyTmpPamZaV1o5NHU3Rytu"
      "bDBjODg0anZlQW5oc0lhV2hvMUNPV1VnRHN1RHNLSXdnbUxPQ2YzenFLQlp0eXhGRjZRQmI1elZKaFlHZUJldFYzUUcvTitrT05S"
      "SE9mVWdtZlZuNGpSU0I2dFNuYXNUTkMyUFVOck5rVmEifQ.eyJleHRyYURhdGEiOnsiZGlzcGxheU5hbWUiOiJUZXN0ZXIiLCJpZ"
      "GVudGl0eSI6IjAwMDAwMDAwLTAwMDAtMzAwMC04MDAwLTAwMDAwMDAwMDAwMSIsInRpdGxlSWQiOiI4OTY5Mjg3NyIsIlhVSUQiO"
      "iIwIn0sImNlcnRpZmljYXRlQXV0aG9yaXR5Ijp0cnVlLCJpZGVudGl0eVB1YmxpY0tleSI6Ik1IWXdFQVlIS29aSXpqMENBUVlGS"
      "zRFRUFDSURZZ0FFR2JxU3FyTmpPamZaV1o5NHU3RytubDBjODg0anZlQW5oc0lhV2hvMUNPV1VnRHN1RHNLSXdnbUxPQ2YzenFLQ"
      "lp0eXhGRjZRQmI1elZKaFlHZUJldFYzUUcvTitrT05SSE9mVWdtZlZuNGpSU0I2dFNuYXNUTkMyUFVOck5rVmEiLCJpYXQiOjE3O"
      "Tg1ODY0MTIsIm5iZiI6MTc5ODU4NjQxMiwiZXhwIjoxNzk4NTkwMDEyLCJpc3MiOiJzZWxmIn0");
  const Bytes key = from_hex(
      "3076301006072a8648ce3d020106052b810400220362000419ba92aab3633a37d9599f78bbb1be9e5d1cf3ce23bde02786c2"
      "1a5a1a3508e594803b2e0ec288c2098b3827f7cea28166dcb1145e9005be7354985819e05eb55dd01bf37e90e3511ce7d482"
      "67d59f88d1481ead4a76ac4cd0b63d436b36455a");
  const Bytes signature = from_hex(
      "6fd801a2beade4d09b328462b13a8d9c06376370ce058d8ba27b5875e63da3c5e83291a65c644b66052dc5cb1f2f7a914894"
      "3be3f8b3f7c96ebc621f015665b087a53c84e856d9ee26178d5be919d15f89db93a1aef8df5ce467f44bb8afbdb0");
  EXPECT_TRUE(KeyPair::verify(key, content, signature));
  EXPECT_FALSE(KeyPair::verify(key, content.subspan(1), signature));
  EXPECT_FALSE(KeyPair::verify(KeyPair::generate().public_key(), content, signature));

  const auto changed = [](Bytes bytes, std::size_t place) { return bytes.at(place) ^= 1U, bytes; };
  Bytes longer = signature;
  longer.push_back(0);
  for (const Bytes& forged : {changed(signature, 0), changed(signature, 95), Bytes(96, 0), Bytes(96, 0xff),
                              Bytes{}, Bytes(signature.begin(), signature.end() - 1), longer})
    EXPECT_FALSE(KeyPair::verify(key, content, forged));
  for (const Bytes& bad_key : {changed(key, 19), changed(key, 23), changed(key, 119), Bytes{}})
    EXPECT_THROW((void)KeyPair::verify(bad_key, content, signature), std::invalid_argument);
}

}  // namespace
}  // namespace tickferry::test
