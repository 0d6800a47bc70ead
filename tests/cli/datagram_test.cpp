// `encode` and `decode` with the cipher aes-gcm-datagram.
#include <gmock/gmock.h>

#include "process.hpp"
#include "support/vectors.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string datagram_key(64, 'b');

Arguments keyed(const std::string& command, const std::string& cipher = "aes-gcm-datagram") {
  return {command, "--compression", "lz4", "--cipher", cipher, "--key", datagram_key, "-"};
}

/// Keeps each frame as a line of hex.
struct Capture final : Transport {
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string& line = lines.emplace_back();
    for (const std::uint8_t byte : frame) line += {digits[byte / 16U], digits[byte % 16U]};
    line += '\n';
    return true;
  }

  std::vector<std::string> lines;
};

TEST(DatagramCodec, RoundTripsInEachDirectionAndNoOther) {
  const std::string packets = "01 0203\n" + std::string(1000, '7') + "\n04\n";
  const std::string down = run_command(keyed("encode"), packets).out;
  const std::string up = run_command(with(keyed("encode"), {"--from", "client"}), packets).out;
  EXPECT_THAT(down, StartsWith("0200"));
  EXPECT_EQ(run_command(with(keyed("decode"), {"--from", "server"}), down).out, packets);
  EXPECT_EQ(run_command(with(keyed("decode"), {"--from", "client"}), up).out, packets);
  expect_refusal(run_command(keyed("decode"), up), 1, "bad_checksum at frame 1");
  expect_refusal(run_command(keyed("decode"), down.substr(down.find('\n'))), 1, "bad_checksum at frame 1");
}

TEST(DatagramCodec, ANativeCipherImpliesItsFormat) {
  for (const char* cipher : {"aes-gcm", "aes-gcm-datagram"}) {
    const Finished implied = run_command(keyed("encode", cipher), "07");
    EXPECT_EQ(implied.status, 0) << implied.err;
    EXPECT_EQ(implied.out, run_command(with(keyed("encode", cipher), {"--format", "native"}), "07").out);
    expect_refusal(run_command(with(keyed("encode", cipher), {"--format", "bedrock"})), 2,
                   "--format bedrock");
  }
}

TEST(DatagramCodec, NamesTheOtherVersionOfTheFormat) {
  const std::string first = run_command(keyed("encode", "aes-gcm"), "07").out;
  const std::string second = run_command(keyed("encode"), "07").out;
  expect_refusal(run_command(keyed("decode"), first), 1, R"(cipher = "aes-gcm" )");
  expect_refusal(run_command(keyed("decode", "aes-gcm"), second), 1, "aes-gcm-datagram");
}

TEST(DatagramCodec, DecodesLostAndLateFramesAndSaysWhyOneHasNoPackets) {
  Capture capture;
  Chain chain{capture, {.format = Format::native}};
  chain.enable_compression({.algorithm = Compression::lz4});
  chain.enable_encryption(Cipher::aes_gcm_datagram, key_from_hex(datagram_key));
  for (std::uint8_t number = 0; number < 3; ++number) {
    chain.send({&number, 1}, {.reliability = Reliability::unreliable, .channel = 2});
    chain.flush();
  }
  chain.codec().framing().send_goodbye(7, "over\x1b");
  const auto& frames = capture.lines;
  ASSERT_EQ(frames.size(), 4U);

  const Finished run = run_command(keyed("decode"), frames[2] + frames[0] + frames[2] + frames[3]);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, "02\n00\n\n\n");
  EXPECT_THAT(run.err, StartsWith("frame 3 (standard input, line 3) is dropped"));
  EXPECT_THAT(run.err, HasSubstr("frame 4 (standard input, line 4) closes with code 7: over"));
  EXPECT_EQ(run.err.find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace tickferry::test
