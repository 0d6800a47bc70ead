#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "actors/http/http_rig.hpp"
#include "demo/protocol.hpp"
#include "process.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/identity.hpp"
#include "trace_records.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Arguments short_demo{"demo", "--players", "3", "--ticks", "5", "--json"};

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

#if TICKFERRY_HAS_QUIC
TEST(Demo, OverQuicVerifiesAsManyPacketsInBothRunsAsOverEnet) {
  const auto enet = verified_report(run_command(short_demo));
  const Finished run = run_command(with(short_demo, {"--transport", "quic"}));
  const auto quic = verified_report(run);
  EXPECT_EQ(enet.at("transport"), "enet");
  EXPECT_EQ(quic.at("transport"), "quic");
  for (const std::string phase : {"inline", "offloaded"}) {
    EXPECT_THAT(run.err, HasSubstr(phase + ": logging in 3 players at quic://127.0.0.1:"));
    EXPECT_EQ(quic.at(phase).at("packets_verified"), enet.at(phase).at("packets_verified"));
    EXPECT_GT(quic.at(phase).at("wire_bytes").get<int>(), 3 * 5 * 96);
  }
}

TEST(Demo, OverQuicServesEverySiteOfABedrockConfigurationThroughAStall) {
  const std::string toml = R"(
    codec = {format = "bedrock", cipher = "bedrock-cfb8"}
    limits = {max_packets = 16, low_watermark = 512, high_watermark = 1024}
    pools.bulk.threads = 2
    sites.lobby.capacity = 1
    sites.arena = {pool = "bulk", capacity = 1})";
  verified_report(demo_with(toml, {"--transport", "quic", "--stall", "0.1"}));
}

TEST(Demo, OverQuicFailsWhenALimitClosesAConnection) {
  expect_refusal(demo_with("limits.max_connections = 2", {"--transport", "quic"}), 1, "too_many_connections");
}
#else
TEST(Demo, NamesTheComponentThatQuicNeeds) {
  expect_refusal(run_command({"demo", "--transport", "quic"}), 1, "tickferry::quic");
}
#endif

TEST(Demo, RefusesAnUnknownTransportAndAFormatThatQuicDoesNotCarry) {
  expect_refusal(run_command({"demo", "--transport", "tcp"}), 2, "--transport");
  expect_refusal(run_command({"demo", "--transport", "quic", "--format", "bedrock"}), 2, "native");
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

TEST(Demo, ItsHelpSaysWhenTheStallComes) {
  EXPECT_THAT(run_command({"demo", "--help"}).out, HasSubstr("waits for the offloaded phase"));
}

TEST(Demo, NamesOnlyTheTypesThatNeitherItsConfigurationNorItsTraceClaims) {
  const auto number = [](cli::Kind kind) { return static_cast<std::uint16_t>(kind); };
  // In the bedrock format the second packet has the id of `terrain`, and in the native format it has not.
  const std::string long_id{static_cast<char>(number(cli::Kind::terrain) | 0x80U), '\x08'};
  const cli::Script trace{cli::parse_trace(bytes_of(record(0, "x") + record(0, long_id)))};
  for (const Format format : {Format::bedrock, Format::native}) {
    Config config{.codec = {.format = format},
                  .packet_types = {{number(cli::Kind::move), "walk"}, {900, "chat"}}};
    cli::name_packet_types(config, &trace);
    EXPECT_EQ(config.packet_types.at(number(cli::Kind::move)), "walk");
    EXPECT_EQ(config.packet_types.at(number(cli::Kind::input)), "player_input");
    EXPECT_FALSE(config.packet_types.contains(number(cli::Kind::chat)));
    EXPECT_EQ(config.packet_types.contains(number(cli::Kind::terrain)), format == Format::native);
  }
}

std::uint16_t announced_port(const Process& demo, const std::string& listener) {
  const std::string said = demo.err();
  const std::string words = listener + " on port ";
  return static_cast<std::uint16_t>(std::stoi(said.substr(said.find(words) + words.size())));
}

TEST(Demo, APlayerThatAnOperatorRecordsCanBeReplayedAndAnalyzed) {
  const ScratchFolder folder;
  const std::string toml = "inspector.listen = '0'\noperations.listen = '0'\noperations.token_file = '" +
                           folder.write("token", token) + "'\nrecording.directory = '" + folder.path("rec") +
                           "'";
  Process demo{{"demo", "--players", "1", "--ticks", "2400", "--config", folder.write("server.toml", toml)}};
  ASSERT_TRUE(demo.says("inline: tick 20 ")) << demo.err();
  const auto snapshot = [&] {
    return Client{announced_port(demo, "inspector"), get("/snapshot")}.answer().json();
  };
  const auto player = snapshot().at("connections").at(0);
  EXPECT_EQ(player.at("name"), "player-1");
  const auto operate = [&](const std::string& method) {
    const std::string request = method + " /recordings/" + player.at("id").dump() + " HTTP/1.1\r\n" +
                                own_host + bearer + "Content-Length: 0\r\n\r\n";
    return Client{announced_port(demo, "operations"), request}.answer();
  };
  const auto packets = [&](const char* direction) {
    return snapshot().at("connections").at(0).at(direction).at("packets").get<int>();
  };

  const Answer started = operate("POST");
  ASSERT_EQ(started.status, 200) << started.body;
  for (const char* direction : {"in", "out"})
    ASSERT_TRUE(eventually([&, goal = packets(direction) + 5] { return packets(direction) >= goal; }));
  Answer stopped;
  ASSERT_TRUE(eventually([&] { return (stopped = operate("DELETE")).status != 202; }));
  ASSERT_EQ(stopped.status, 200) << stopped.body;
  const auto types = snapshot().at("packet_types");
  demo.interrupt();
  expect_refusal(demo.finish(), 1, "interrupted");

  const auto name_of = [&](const nlohmann::json& type) {
    for (const auto& each : types) {
      if (each.at("type") == type) return each.at("name").get<std::string>();
    }
    return std::string{};
  };
  int analyzed = 0;
  for (const auto& [field, usual] :
       {std::pair{"out_file", "move_entity"}, std::pair{"in_file", "player_input"}}) {
    const auto file = stopped.json().at(field).get<std::string>();
    verified_report(run_command(with(short_demo, {"--trace", file})));
    const Finished run = run_command({"analyze", "--json", file});
    ASSERT_EQ(run.status, 0) << run.err;
    const auto analysis = nlohmann::json::parse(run.out);
    analyzed += analysis.at("packets").get<int>();
    std::vector<std::string> names;
    for (const auto& each : analysis.at("packet_types")) names.push_back(name_of(each.at("type")));
    EXPECT_THAT(names, testing::Contains(usual));
  }
  EXPECT_EQ(analyzed, stopped.json().at("packets"));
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
