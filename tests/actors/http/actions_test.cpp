// What an operator's actions do, on either port.
#include <optional>

#include "actors/http/action_rig.hpp"
#include "support/scratch_folder.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string stopping(std::string_view name) {
  std::string encoded;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += {'%', "0123456789ABCDEF"[byte / 16], "0123456789ABCDEF"[byte % 16]};
  }
  return post("/listeners/" + encoded + "/stop", "");
}

/// The parameter is whether they go to the inspector's port.
struct Actions : testing::TestWithParam<bool> {
  static Config config() { return GetParam() ? inspecting() : listening(); }
  ActionRig& start(const Config& wanted = config()) {
    made.emplace(wanted);
    if (!GetParam()) made->port = made->runtime.ports().operations;
    return *made;
  }

  std::optional<ActionRig> made;
};
INSTANTIATE_TEST_SUITE_P(Ports, Actions, testing::Bool(),
                         [](const auto& each) { return each.param ? "inspector" : "operations"; });

TEST_P(Actions, ACloseGivesItsReasonToTheGameAndTheLog) {
  for (const bool async : {true, false}) {
    Config wanted = config();
    wanted.network.async = async;
    ActionRig& rig = start(wanted);
    expect_outcome(rig.run(rig.closing(R"({"reason": "spam {}\n\u001b[2J"})")), 200, "done", true);
    EXPECT_FALSE(rig.player.is_open());
    expect_refused(rig.ask(rig.closing()), 404, "no open connection 1");
    EXPECT_EQ(rig.end_of(rig.player), "lobby local_close spam {}\n\x1b[2J");
    EXPECT_TRUE(rig.logs(R"(close connection 1 (Steve): done; the reason is "spam {}??[2J")"));
    expect_refused(rig.ask(rig.closing()), 404, "no open connection 1");
  }
}

TEST_P(Actions, ASecurePeerHearsTheLongestReasonWhole) {
  ActionRig& rig = start();
  const Identity identity = Identity::generate();
  auto [near, far] = make_memory_pair();
  rig.player = rig.lobby.open(std::move(near), {.identity = identity});
  rig.peer = rig.arena.open(std::move(far), {.server_key = identity.public_key()});
  ASSERT_TRUE(eventually([&] {
    rig.tick();
    const Snapshot snapshot = rig.runtime.snapshot();
    return snapshot.connections.at(2).state == "active" && snapshot.connections.at(3).state == "active";
  }));
  const std::string reason(128, 'r');
  expect_refused(rig.ask(rig.closing(R"({"reason":"r)" + reason + "\"}")), 400, "128 bytes");
  expect_outcome(rig.run(rig.closing(R"({"reason":")" + reason + "\"}")), 200, "done", true);
  EXPECT_EQ(rig.end_of(rig.peer), "arena remote_close " + reason);
}

TEST_P(Actions, ACloseNeedsNoReason) {
  for (const char* body : {"", "{}", R"({"reason":""})"}) {
    ActionRig& rig = start();
    expect_outcome(rig.run(rig.closing(body)), 200, "done", true);
    EXPECT_EQ(rig.end_of(rig.player), "lobby local_close ");
  }
}

TEST_P(Actions, ABadRequestSaysWhyAndClosesNothing) {
  ActionRig& rig = start();
  for (const char* body :
       {"[]", R"(["reason"])", "null", R"({"reason":7})", R"({"why":""})", R"({"reason":"","a":1})"})
    expect_refused(rig.ask(rig.closing(body)), 400, "the body is empty, or");
  for (const char* body : {"spam", "{\"reason\":\"\xFF\"}"})
    expect_refused(rig.ask(rig.closing(body)), 400, "JSON");
  expect_refused(rig.ask(rig.closing(std::string(65 << 10, ' '))), 413, "max_body");
  for (const std::string id : {"", "-1", "1x", "1/1", "99999999999999999999"})
    expect_refused(rig.ask(post("/connections/" + id + "/close", "")), 400, "id");
  expect_refused(rig.ask(post("/connections/9/close", "")), 404, "no open connection 9");
  expect_refused(rig.ask(post("/connections/1/close?now", "")), 400, "parameter");
  for (const char* path : {"/connections/", "/connections/close", "/connections/1", "/listeners/a/start"})
    expect_refused(rig.ask(post(path, "")), 404, "/listeners/NAME/stop");
  for (const char* path : {"/connections/1/close", "/listeners/a/stop"})
    expect_refused(rig.ask(get(path, own_host + bearer)), 405, "POST");
  rig.tick();
  EXPECT_TRUE(rig.player.is_open());
}

TEST_P(Actions, ACloseReachesAConnectionThatHasNotArrived) {
  ActionRig& rig = start();
  ASSERT_TRUE(rig.player.move_to(rig.arena));
  const Client client = rig.submit(rig.closing(R"({"reason":"bye"})"), rig.arena);
  rig.arena.drain(forever);
  expect_outcome(client.answer(), 200, "done", true);
  EXPECT_EQ(rig.end_of(rig.player), "arena local_close bye");
}

TEST_P(Actions, ACloseFollowsAConnectionThatLeavesFirst) {
  ActionRig& rig = start();
  const Client client = rig.submit(rig.closing(R"({"reason":"bye"})"), rig.lobby);
  ASSERT_TRUE(rig.player.move_to(rig.arena));
  EXPECT_EQ(rig.end_of(rig.player), "arena local_close bye");
  expect_outcome(client.answer(), 200, "done", true);
}

TEST_P(Actions, ACloseCatchesAConnectionThatLeavesEachSiteAsItArrives) {
  ActionRig& rig = start();
  std::function<void(const Connection&)> to_lobby;
  const auto to_arena = [&](const Connection& player) { player.move_to(rig.arena, to_lobby); };
  to_lobby = [&](const Connection& player) { player.move_to(rig.lobby, to_arena); };
  const Client client = rig.submit(rig.closing(), rig.lobby);
  to_arena(rig.player);
  for (Endpoint* site : {&rig.lobby, &rig.arena, &rig.lobby, &rig.arena}) {
    if (!rig.player.is_open()) break;
    ASSERT_TRUE(eventually([&] { return site->site().stats().depth != 0; }));
    site->drain(forever);
  }
  ASSERT_FALSE(rig.player.is_open());
  expect_outcome(client.answer(), 200, "done", true);
  EXPECT_THAT(rig.end_of(rig.player), HasSubstr("local_close"));
}

TEST_P(Actions, ACloseThatTheGameMakesFirstKeepsItsReason) {
  ActionRig& rig = start();
  const Client client = rig.submit(rig.closing(R"({"reason":"late"})"), rig.lobby);
  rig.player.close({.detail = "first"});
  EXPECT_EQ(rig.end_of(rig.player), "lobby local_close first");
  expect_refused(client.answer(), 404, "no open connection");
}

TEST_P(Actions, ACloseThatTimesOutNeverHappens) {
  for (const bool moves : {false, true}) {
    ActionRig& rig = start();
    const Client client = rig.submit(rig.closing(), rig.lobby);
    if (moves) rig.player.move_to(rig.arena);
    rig.clock.advance(5s);
    const Answer answer = client.answer();
    expect_outcome(answer, 504, "timed_out", false);
    EXPECT_THAT(answer.body, HasSubstr("operations.timeout"));
    EXPECT_TRUE(rig.logs("close connection 1 (Steve): timed_out"));
    rig.tick();
    EXPECT_TRUE(rig.player.is_open());
  }
}

/// Its close takes as long as the test likes.
struct SlowToClose final : Transport {
  explicit SlowToClose(std::function<void()> wait) : wait_{std::move(wait)} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return true; }
  void close() override { wait_(); }

 private:
  std::function<void()> wait_;
};

TEST_P(Actions, ACloseThatHasBegunAtTheTimeoutIsStillRunning) {
  ActionRig& rig = start();
  std::optional<Client> client;
  Answer answer;
  rig.player = rig.lobby.open(std::make_unique<SlowToClose>([&] {
    rig.clock.advance(5s);
    if (client) answer = client->answer();
  }));
  client = rig.submit(rig.closing(R"({"reason":"bye"})"), rig.lobby);
  EXPECT_EQ(rig.end_of(rig.player), "lobby local_close bye");
  expect_outcome(answer, 202, "still_running", true);
}

TEST_P(Actions, AFullSiteRefusesAClose) {
  Config wanted = config();
  wanted.sites["lobby"].options.capacity = 1;
  ActionRig& rig = start(wanted);
  (void)rig.lobby.site().post([] {});
  expect_outcome(rig.ask(rig.closing()), 429, "full", false);
  rig.tick();
  EXPECT_TRUE(rig.player.is_open());
}

TEST_P(Actions, TheRuntimesEndAnswersACloseThatWaits) {
  ActionRig& rig = start();
  const Client client = rig.submit(rig.closing(), rig.lobby);
  made.reset();
  expect_outcome(client.answer(), 410, "closed", false);
}

TEST_P(Actions, ThoseThatWaitHoldUpNothingElse) {
  Config wanted = config();
  wanted.operations.threads = 3;
  ActionRig& rig = start(wanted);
  rig.lobby.listen("enet://127.0.0.1:0", {.name = "door", .identity = Identity::generate()});
  std::vector<Client> waiting;
  while (waiting.size() < 3) waiting.push_back(rig.submit(rig.closing(), rig.lobby));
  expect_refused(rig.ask(rig.closing()), 503, "operations.threads");
  for (const char* path : {"/snapshot", "/metrics", "/healthz"})
    EXPECT_EQ(Client(rig.runtime.ports().inspector, get(path)).answer().status, 200) << path;
  expect_outcome(rig.ask(stopping("door")), 200, "done", true);
  rig.tick();
  for (const Client& client : waiting) EXPECT_EQ(client.answer().status, &client == &waiting[0] ? 200 : 404);
}

TEST_P(Actions, EachListenerIsStoppedByItsNameInTheSnapshot) {
  ActionRig& rig = start();
  std::vector<Listener> doors;
  for (const char* name : {"", "", "a/stop", "Zoë + 100%?#\n"})
    doors.push_back(rig.lobby.listen("enet://127.0.0.1:0", {.name = name, .identity = Identity::generate()}));
  const nlohmann::json listed = Client{rig.runtime.ports().inspector, get("/snapshot")}.answer().json();
  for (std::size_t index = 0; index < doors.size(); ++index) {
    const auto name = listed.at("listeners").at(index).at("name").get<std::string>();
    EXPECT_TRUE(doors[index].is_accepting());
    for (int again = 0; again < 2; ++again) expect_outcome(rig.ask(stopping(name)), 200, "done", true);
    EXPECT_FALSE(doors[index].is_accepting());
    EXPECT_TRUE(rig.logs("stop listener " + name + " from accepting"));
  }
  for (const char* name : {"", "a"}) expect_refused(rig.ask(stopping(name)), 404, "no listener named");
}

TEST_P(Actions, AListenerIsFoundBehindAProxyThatMergesSlashes) {
  ActionRig& rig = start();
  const auto listen = [&](const std::string& name) {
    return rig.lobby.listen("enet://127.0.0.1:0", {.name = name, .identity = Identity::generate()});
  };
  const Listener door = listen("");
  const std::string merged = "enet:/127.0.0.1:" + std::to_string(door.port());
  EXPECT_THROW(listen(merged), std::invalid_argument);
  expect_outcome(rig.ask(post("/listeners/" + merged + "/stop", "")), 200, "done", true);
  EXPECT_FALSE(door.is_accepting());
}

TEST_P(Actions, ARecordingIsStartedStoppedAndLogged) {
  const ScratchFolder folder;
  Config wanted = config();
  wanted.recording.directory = folder.path("traces");
  wanted.operations.timeout = 1min;
  ActionRig& rig = start(wanted);
  EXPECT_EQ(rig.ask(post("/recordings/1", "")).json().at("state"), "recording");
  EXPECT_EQ(rig.ask("DELETE /recordings/1 HTTP/1.1\r\n" + own_host + bearer + "\r\n").json().at("state"),
            "stopped");
  EXPECT_TRUE(rig.logs("start recording connection 1: done"));
  EXPECT_TRUE(rig.logs("stop recording connection 1: done"));
}

TEST_P(Actions, AServedSiteHasNothingToActOn) {
  DrainSite site;
  const SiteServer server{site, config()};
  const std::uint16_t port = GetParam() ? server.ports().inspector : server.ports().operations;
  expect_refused(Client{port, post("/connections/1/close", "")}.answer(), 404, "no open connection");
  expect_refused(Client{port, stopping("door")}.answer(), 404, "no listener");
  expect_refused(Client{port, post("/recordings/1", "")}.answer(), 403, "recording.directory");
}

}  // namespace
}  // namespace tickferry::test
