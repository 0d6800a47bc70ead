#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "demo/script.hpp"
#include "process.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Arguments short_demo{"demo", "--players", "3", "--ticks", "5", "--json"};

std::string record(std::uint32_t tick, const std::string& packet) {
  std::string bytes;
  for (const std::size_t field : {std::size_t{tick}, packet.size()}) {
    for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(field >> shift);
  }
  return bytes + packet;
}

nlohmann::json verified_report(const Finished& run) {
  EXPECT_EQ(run.status, 0) << run.err;
  auto report = nlohmann::json::parse(run.out);
  EXPECT_GT(report.at("packets_sent").get<int>(), 0);
  EXPECT_EQ(report.at("packets_sent"), report.at("packets_verified"));
  return report;
}

Finished demo_with(const std::string& toml, const Arguments& more = {}) {
  const ScratchFolder folder;
  return run_command(with(with(short_demo, more), {"--config", folder.write("server.toml", toml)}));
}

TEST(Trace, GroupsPacketsByTickWhateverTheNumbers) {
  const std::string data = record(7, "a") + record(7, "bc") + record(UINT32_MAX, "d");
  const cli::Trace trace = cli::parse_trace(bytes_of(data));
  ASSERT_EQ(trace.ticks.size(), 2U);
  EXPECT_EQ(trace.ticks[0].packets, (std::vector<Bytes>{{'a'}, {'b', 'c'}}));
  EXPECT_EQ(trace.ticks[1].number, UINT32_MAX);
  EXPECT_EQ(trace.packets, 3U);
  EXPECT_EQ(trace.bytes, 4U);
}

TEST(Trace, ReadsARealOneInFull) {
  TICKFERRY_REQUIRE_SHARED("traffic/play.trace");
  const cli::Trace trace = cli::load_trace(shared_path("traffic/play.trace"));
  EXPECT_EQ(trace.ticks.size(), 400U);
  EXPECT_EQ(trace.packets, 46057U);
  EXPECT_EQ(trace.bytes, 1726464U);
}

TEST(Verifier, FailsOnAWrongReorderedRepeatedOrLostPacket) {
  const cli::Script script{cli::parse_trace(bytes_of(record(0, "a") + record(0, "b") + record(1, "c")))};
  const auto verify = [&](const std::vector<std::string>& packets) {
    return [&script, packets] {
      cli::Verifier verifier{{script, 0, 3}};
      for (const std::string& packet : packets) verifier.check(bytes_of(packet));
      verifier.check_complete();
    };
  };
  const auto fails = [](const char* text) { return ThrowsMessage<std::runtime_error>(HasSubstr(text)); };
  EXPECT_NO_THROW(verify({"a", "b", "c", "a", "b"})());
  EXPECT_THAT(verify({"a", "x", "c", "a", "b"}), fails("packet 2 "));
  EXPECT_THAT(verify({"a", "bb", "c", "a", "b"}), fails("packet 2 "));
  EXPECT_THAT(verify({"a", "b", "a", "c", "b"}), fails("packet 3 "));
  EXPECT_THAT(verify({"b", "c", "a", "b"}), fails("packet 1 "));
  EXPECT_THAT(verify({"a", "b", "c", "a"}), fails("4 of 5 arrived"));
  EXPECT_THAT(verify({"a", "b", "c", "a", "b", "c"}), fails("after the last"));
}

TEST(Demo, RunsItsSimulationAndPrintsATable) {
  const Finished run = run_command({"demo", "--players", "2", "--ticks", "2"});
  EXPECT_EQ(run.status, 0) << run.err;
  for (const char* word : {"inline", "offloaded", "median", "p99", "on the wire", "verified"}) {
    EXPECT_THAT(run.out, HasSubstr(word));
  }
}

TEST(Demo, LoopsAShortTraceAndCountsEveryPacket) {
  const ScratchFolder folder;
  const std::string trace = folder.write("t", record(UINT32_MAX, "a") + record(UINT32_MAX, "bb"));
  const auto report = verified_report(run_command(with(short_demo, {"--trace", trace})));
  const cli::Script input{cli::simulate_input()};
  std::uint64_t packets = std::uint64_t{3} * 5 * 2;
  for (std::size_t player = 0; player < 3; ++player) packets += cli::Stream{input, player, 5}.total();
  EXPECT_EQ(report.at("packets_verified"), 2 * packets);
  for (const char* phase : {"inline", "offloaded"}) {
    EXPECT_GT(report.at(phase).at("game_us_per_tick").get<double>(), 0);
    EXPECT_GT(report.at(phase).at("wire_bytes").get<int>(), 3 * 5 * 96);
  }
}

TEST(Demo, CarriesALoginBurst) {
  TICKFERRY_REQUIRE_SHARED("traffic/join.trace");
  verified_report(run_command(with(short_demo, {"--trace", shared_path("traffic/join.trace").string()})));
}

TEST(Demo, HonoursTheCodec) {
  const auto wire_bytes = [](const std::string& codec) {
    return verified_report(demo_with("[codec]\n" + codec)).at("offloaded").at("wire_bytes").get<int>();
  };
  const int uncompressed = wire_bytes("compression = 'off'");
  EXPECT_LT(wire_bytes("format = 'native'"), uncompressed);
  EXPECT_LT(wire_bytes("format = 'nethernet'\npiece_size = 500"), uncompressed);
  EXPECT_LT(wire_bytes("id_byte = false\ncipher = 'bedrock-cfb8'"), uncompressed);
}

TEST(Demo, PlaysEachFormatAndOnlyNativeOverTheHandshake) {
  for (const std::string format : {"bedrock", "nethernet", "native"}) {
    const auto report = verified_report(run_command(with(short_demo, {"--format", format})));
    EXPECT_EQ(report.at("secure_handshake"), format == "native");
  }
  EXPECT_EQ(verified_report(demo_with("codec.format = 'native'")).at("secure_handshake"), false);
}

TEST(Demo, TheFormatOptionWinsOverTheFileAndKeepsWhatItCan) {
  const auto wire_bytes = [](const std::string& codec) {
    return verified_report(demo_with("[codec]\n" + codec, {"--format", "native"}))
        .at("inline")
        .at("wire_bytes")
        .get<int>();
  };
  EXPECT_LT(wire_bytes("compression = 'snappy'\nid_byte = false\ncipher = 'bedrock-cfb8'"),
            wire_bytes("compression = 'off'"));
  const std::string secure = "codec.format = 'native'\nhandshake.identity_file = 'absent.key'";
  EXPECT_EQ(verified_report(demo_with(secure, {"--format", "bedrock"})).at("secure_handshake"), false);
}

TEST(Demo, TakesTheIdentityOfItsConfigurationWithOrWithoutTheFormatOption) {
  const ScratchFolder folder;
  const Identity identity = Identity::generate();
  const std::string toml = "codec.format = 'native'\nhandshake.identity_file = '";
  const std::string config =
      folder.write("a.toml", toml + folder.write("key", identity.to_secret_text()) + "'");
  for (const Arguments& format : {Arguments{}, Arguments{"--format", "native"}}) {
    const Finished run =
        run_command(with({"demo", "--players", "2", "--ticks", "2", "--config", config}, format));
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr("secure handshake"));
    EXPECT_THAT(run.out, HasSubstr(identity.public_key().to_string()));
  }
  expect_refusal(demo_with(toml + folder.path("absent.key") + "'"), 1, "absent.key");
}

TEST(Demo, PlaysAConfigurationThatHasOnlyAnotherServersKey) {
  const std::string key = Identity::generate().public_key().to_string();
  const std::string toml = "codec.format = 'native'\nhandshake.server_key = '" + key + "'";
  EXPECT_EQ(verified_report(demo_with(toml)).at("secure_handshake"), false);
  EXPECT_EQ(verified_report(demo_with(toml, {"--format", "native"})).at("secure_handshake"), true);
}

TEST(Demo, ServesEverySiteUnderTightLimits) {
  const std::string toml = R"(
    limits = {max_packets = 16, low_watermark = 512, high_watermark = 1024}
    pools.bulk.threads = 2
    sites.lobby.capacity = 1
    sites.arena = {pool = "bulk", capacity = 1})";
  verified_report(demo_with(toml));
  verified_report(demo_with(toml, {"--format", "native"}));
}

TEST(Demo, FailsWhenALimitClosesAConnection) {
  const Finished run = demo_with("limits.max_connections = 2");
  expect_refusal(run, 1, "too_many_connections");
  EXPECT_EQ(run.out, "");
}

TEST(Demo, VerifiesEverythingAfterAStall) {
  const Finished run = run_command(with(short_demo, {"--stall", "0.3"}));
  verified_report(run);
  EXPECT_THAT(run.err, HasSubstr("offloaded: the game thread is blocked in demo_stall"));
}

TEST(Demo, RefusesBadFiles) {
  const ScratchFolder folder;
  const std::string good = record(5, "abc") + record(6, "def");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {good.substr(0, good.size() - 1), "cut off: record 2"},
      {good.substr(0, good.size() - 7), "cut off: record 2"},
      {good + record(4, "x"), "goes back from tick 6 to 4"},
      {std::string(64, '\0'), "not a trace"},
      {"# A page of text\n", "not a trace"},
  };
  for (const auto& [content, message] : cases) {
    expect_refusal(run_command({"demo", "--trace", folder.write("bad.trace", content)}), 1, message);
  }
  expect_refusal(run_command({"demo", "--trace", folder.path("absent")}), 1, "absent: cannot open");
  expect_refusal(run_command({"demo", "--trace", folder.path(".")}), 1, "/.: cannot");
  expect_refusal(demo_with("network.thraeds = 1"), 1, "thraeds");
}

TEST(Demo, NamesABusyPort) {
  const EnetHost occupant = EnetHost::listen("127.0.0.1", 0);
  const std::string port = std::to_string(occupant.port());
  expect_refusal(run_command({"demo", "--port", port}), 1, "cannot use the UDP port 127.0.0.1:" + port);
}

TEST(Demo, CtrlCEndsItWhileItLogsInOrStalls) {
  for (const char* moment : {"inline: logging in", "blocked in demo_stall"}) {
    Process demo{with(short_demo, {"--stall", "200"})};
    ASSERT_TRUE(demo.says(moment)) << demo.err();
    demo.interrupt();
    const Finished run = demo.finish();
    expect_refusal(run, 1, "interrupted");
    EXPECT_EQ(run.out, "");
  }
}

}  // namespace
}  // namespace tickferry::test
