// The commands `top` and `inspect`, against a server.
#include <gtest/gtest.h>

#include "actors/http/http_rig.hpp"
#include "actors/remote/certificates.hpp"
#include "cli/process.hpp"
#include "cli/servers.hpp"
#include "inspect/source.hpp"
#include "support/paths.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using detail::platform::Descriptor;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(TopSource, AsksForOnlySoManyConnections) {
  const Rig rig;
  auto [near, far] = make_memory_pair();
  rig.game.open(std::move(near));
  rig.game.open(std::move(far));
  const detail::platform::Event never_raised;
  const cli::Source source = cli::make_source(address_of(rig), {.timeout = 1min}, never_raised);
  EXPECT_EQ(source(1).connections.size(), 1U);
  EXPECT_EQ(source(1).open_connections, 2U);
  EXPECT_EQ(source(std::nullopt).connections.size(), 2U);
}

TEST(InspectCommand, PrintsJsonOrFields) {
  Rig rig;
  rig.clock.advance(90s);
  const Finished json = ask_server({"inspect", "--json", address_of(rig)});
  ASSERT_EQ(json.status, 0) << json.err;
  EXPECT_EQ(nlohmann::json::parse(json.out), rig.inspect(get("/snapshot")).json());
  EXPECT_THAT(ask_server({"inspect", "http://" + address_of(rig) + "/snapshot"}).out,
              AllOf(StartsWith("uptime_seconds: 90\nstalls: none\n"),
                    HasSubstr("sites:\n  - name: main\n    pool: default\n")));
}

TEST(InspectCommand, TakesATokenFromAFileOrTheEnvironment) {
  Config config = listening();
  config.inspector.token_env = config.operations.token_env;
  const Rig rig{config};
  const ScratchFolder folder;
  set_environment("TICKFERRY_TOKEN", "wrong");
  expect_refusal(ask_server({"inspect", address_of(rig)}), 1, "refused the token");
  EXPECT_EQ(ask_server({"inspect", "--token-file", folder.write("token", token), address_of(rig)}).status, 0);
  set_environment("TICKFERRY_TOKEN", token);
  EXPECT_EQ(ask_server({"inspect", address_of(rig)}).status, 0);
  set_environment("TICKFERRY_TOKEN", nullptr);
  expect_refusal(ask_server({"inspect", address_of(rig)}), 1, "--token-file");
}

TEST(InspectCommand, ReachesAnHttpsAddressWhoseCertificateItCanCheck) {
  const ScratchFolder folder;
  make_certificates(folder.path(""));
  Config config = listening();
  config.inspector.certificate_file = folder.path("server.pem");
  config.inspector.key_file = folder.path("server.key");
  config.inspector.timeline = std::chrono::seconds{1};
  const Rig rig{config};
  const std::string url = "https://" + address_of(rig) + "/";
  for (const char* command : {"inspect", "top", "timeline"}) {
    const Finished run = ask_server({command, "--ca", folder.path("ours.pem"), url});
    EXPECT_EQ(run.status, 0) << run.err;
  }
  expect_refusal(ask_server({"inspect", url}), 1, "its certificate is refused");
  expect_refusal(ask_server({"inspect", "--ca", folder.path("theirs.pem"), url}), 1,
                 "its certificate is refused");
  expect_refusal(ask_server({"inspect", address_of(rig)}), 1, "write https://");
}

TEST(InspectCommand, BadUsageIsStatusTwo) {
  const Rig rig;
  expect_refusal(run_command({"inspect", "127.0.0.1"}), 2, "HOST:PORT");
  expect_refusal(run_command({"inspect", "--ca", "ca.pem", address_of(rig)}), 2, "requires");
  expect_refusal(run_command({"top", "--interval", "5", address_of(rig)}), 2, "unit");
}

TEST(TopCommand, PipedItPrintsPlainFrames) {
  const Rig rig;
  const Finished one = ask_server({"top", address_of(rig)});
  EXPECT_EQ(one.status, 0);
  EXPECT_THAT(one.out, AllOf(StartsWith("No stalls.\n"), HasSubstr("\nmain "), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(ask_server({"top", "--count", "2", "--interval", "10ms", address_of(rig)}).out,
            one.out + '\n' + one.out);
}

TEST(TopCommand, ShowsASlowDrainAfterItIsOver) {
  Rig rig;
  rig.game.site().handle<Heal>([&](const Heal& /*heal*/) { return rig.clock.advance(300ms), 0; }, "heal");
  ASSERT_EQ(rig.run(post("/ops/heal", twenty)).status, 200);
  rig.clock.advance(5s);
  EXPECT_THAT(ask_server({"top", address_of(rig)}).out,
              HasSubstr("main                    5.0s 300ms  100%  heal\n"));
}

TEST(TopCommand, ShowsWhatATransportMeasuresAndItsAddressOnlyIfTheServerDoes) {
  for (const bool show_addresses : {false, true}) {
    EnetHost server = EnetHost::listen("127.0.0.1", 0);
    EnetHost client = EnetHost::client("127.0.0.1");
    Config config = listening();
    config.inspector.show_addresses = show_addresses;
    const Rig rig{config};
    const Connection connection = rig.game.open(client.connect("127.0.0.1", server.port()));
    ASSERT_TRUE(eventually([&] { return connection.info().rtt > 0s; }));
    const std::string out = ask_server({"top", address_of(rig)}).out;
    EXPECT_THAT(out, HasSubstr("%  handshake\n"));
    EXPECT_EQ(out.ends_with("\n  127.0.0.1:" + std::to_string(server.port()) + '\n'), show_addresses) << out;
  }
}

TEST(TopCommand, ItAndInspectReadASnapshotThatLacksFields) {
  const std::string json = R"({"uptime_seconds": 5, "opened": 1, "connections": [{"id": 9, "name": "old",
      "state": "active", "loop": "default-0", "out": {"queued_bytes": 12}, "in": {}, "codec_seconds": 0.5}]})";
  const Finished top = run_against({"top"}, json);
  EXPECT_EQ(top.status, 0) << top.err;
  EXPECT_THAT(top.out,
              EndsWith("#9 old                     0      0     12   0.0 500ms     -    -  default-0\n"));
  const Finished inspect = run_against({"inspect"}, json);
  EXPECT_EQ(inspect.status, 0) << inspect.err;
  EXPECT_THAT(inspect.out, AllOf(HasSubstr("stale_packets: 0\n"), HasSubstr("name: old\n"),
                                 HasSubstr("rtt_seconds: 0\n")));
}

TEST(TopCommand, AServerThatNeverAnswersIsDown) {
  const Descriptor mute = detail::platform::listen_on("127.0.0.1", 0);
  const std::string port = std::to_string(detail::platform::local_port(mute.get()));
  const Finished run = run_command({"top", "--timeout", "100ms", port});
  expect_refusal(run, 1, "1 server is down");
  EXPECT_THAT(run.out, StartsWith("DOWN  " + port + ": it did not answer in time"));
}

bool shows(OnTerminal& terminal, const std::string& text) {
  return eventually([&] { return terminal.has_shown(text); });
}

void expect_clean_end(OnTerminal& terminal, bool by_key) {
  EXPECT_TRUE(terminal.is_taken_over());
  by_key ? terminal.press('q') : terminal.child().interrupt();
#ifdef __linux__  // a console takes the codes itself, so they cannot be read back
  EXPECT_TRUE(shows(terminal, "\x1b[?25h\x1b[?1049l"));
#endif
  ASSERT_TRUE(eventually([&] { return terminal.child().status().has_value(); }));
  EXPECT_EQ(terminal.child().status(), 0);
  EXPECT_FALSE(terminal.is_taken_over());
}

TEST(TopCommand, SurvivesARestartBesideAMuteServerAndQuitsOnQ) {
  const Descriptor mute = detail::platform::listen_on("127.0.0.1", 0);
  auto rig = std::make_unique<Rig>();
  Config again = listening();
  again.inspector.listen = address_of(*rig);
  again.sites["reborn"] = {};
  OnTerminal top{{command_path, "top", "--interval", "20ms", "--timeout", "1h",
                  std::to_string(detail::platform::local_port(mute.get())), address_of(*rig)}};
  ASSERT_TRUE(shows(top, "main "));
  rig.reset();
  ASSERT_TRUE(shows(top, "DOWN"));
  rig = std::make_unique<Rig>(again);
  ASSERT_TRUE(shows(top, "reborn "));
  expect_clean_end(top, true);
}

TEST(TopCommand, AnInterruptRestoresTheTerminal) {
  const Rig rig;
  OnTerminal top{{command_path, "top", address_of(rig)}};
  ASSERT_TRUE(shows(top, "No stalls."));
  expect_clean_end(top, false);
}

}  // namespace
}  // namespace tickferry::test
