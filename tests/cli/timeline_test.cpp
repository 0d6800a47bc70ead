#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "cli/servers.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Config keeping_a_timeline() {
  Config config = listening();
  config.inspector.timeline = 1min;
  return config;
}

bool has_span(const std::string& trace, const std::string& name) {
  const auto events = nlohmann::json::parse(trace).at("traceEvents");
  return std::any_of(events.begin(), events.end(),
                     [&](const auto& event) { return event.at("name") == name; });
}

TEST(TimelineCommand, WritesWhatAServerKeepsToStandardOutputOrAFile) {
  Rig rig{keeping_a_timeline()};
  rig.game.site().handle<Heal>([&](const Heal& /*heal*/) { return rig.clock.advance(30ms), 0; }, "heal");
  ASSERT_EQ(rig.run(post("/ops/heal", twenty)).status, 200);
  rig.clock.advance(10s);

  const Finished all = ask_server({"timeline", address_of(rig)});
  ASSERT_EQ(all.status, 0) << all.err;
  EXPECT_THAT(all.err, HasSubstr("waiting for " + address_of(rig)));
  EXPECT_TRUE(has_span(all.out, "heal"));
  EXPECT_FALSE(has_span(ask_server({"timeline", "--duration", "9.5s", address_of(rig)}).out, "heal"));

  const ScratchFolder folder;
  const std::string file = folder.write("t.json", std::string(100'000, 'x'));
  const Finished saved = ask_server({"timeline", "--output", file, address_of(rig)});
  EXPECT_EQ(saved.status, 0) << saved.err;
  EXPECT_EQ(saved.out, "");
  EXPECT_EQ(read_file(file), all.out);
}

TEST(TimelineCommand, WaitsWhileTheServerRecordsAndIsToldWhenAnotherClientDoes) {
  Rig rig;
  // The server's clock stands still, so whichever asks first is kept waiting.
  const Arguments arguments{"timeline", "--duration", "1min", "--timeout", "10ms", address_of(rig)};
  Process first{arguments};
  Process second{arguments};
  const auto is_refused = [](const Process& each) {
    return each.err().find("tickferry: ") != std::string::npos;
  };
  ASSERT_TRUE(eventually([&] { return is_refused(first) || is_refused(second); }));
  const bool first_lost = is_refused(first);
  expect_refusal((first_lost ? first : second).finish(), 1, "recording a timeline for another client");
  rig.clock.advance(1min);
  const Finished served = (first_lost ? second : first).finish();
  ASSERT_EQ(served.status, 0) << served.err;
  EXPECT_TRUE(has_span(served.out, "thread_name"));
}

TEST(TimelineCommand, TakesATokenAsInspectDoes) {
  Config config = keeping_a_timeline();
  config.inspector.token_env = config.operations.token_env;
  const Rig rig{config};
  const ScratchFolder folder;
  expect_refusal(ask_server({"timeline", address_of(rig)}), 1, "--token-file");
  EXPECT_EQ(ask_server({"timeline", "--token-file", folder.write("token", token), address_of(rig)}).status,
            0);
}

TEST(TimelineCommand, AFailedFetchSaysWhyAndLeavesTheFileAlone) {
  const ScratchFolder folder;
  const std::string file = folder.write("t.json", "yesterday's");
  const Arguments command{"timeline", "--output", file};
  for (const char* answer :
       {"", "<html>", "[]", R"({"uptime_seconds": 1})", R"({"traceEvents": 1})", R"({"traceEvents": [{})"})
    expect_refusal(run_against(command, answer), 1, "not a timeline");
  expect_refusal(run_against(command, "", "404 Not Found"), 1, "older than");
  expect_refusal(run_against(command, "busy", "503 Service Unavailable"), 1, "it answered 503: busy");
  const auto mute = detail::platform::listen_on("127.0.0.1", 0);
  const std::string port = std::to_string(detail::platform::local_port(mute.get()));
  const auto asked = std::chrono::steady_clock::now();
  expect_refusal(run_command(with(command, {"--duration", "300ms", "--timeout", "10ms", port})), 1,
                 "in time");
  EXPECT_GE(std::chrono::steady_clock::now() - asked, 310ms) << "the timeout counts beyond the duration";
  EXPECT_EQ(read_file(file), "yesterday's");

  EXPECT_EQ(run_against({"timeline", "--output", folder.path("new")}, "{}").status, 1);
  EXPECT_FALSE(std::filesystem::exists(folder.path("new")));
}

TEST(TimelineCommand, RefusesBadUsageAndABadPathBeforeItAsks) {
  const Rig rig;
  const ScratchFolder folder;
  expect_refusal(run_command({"timeline"}), 2, "ADDRESS");
  expect_refusal(run_command({"timeline", "--duration", "2", address_of(rig)}), 2, "unit");
  expect_refusal(run_command({"timeline", "--duration", "61s", address_of(rig)}), 2, "to 1min");
  expect_refusal(run_command({"timeline", "--output", folder.path("a/b"), address_of(rig)}), 1,
                 "does not exist");
  expect_refusal(run_command({"timeline", "--output", folder.path("."), address_of(rig)}), 1, "is a folder");
}

}  // namespace
}  // namespace tickferry::test
