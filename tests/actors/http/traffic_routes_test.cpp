// Metrics by packet type, the timeline, and recordings, over HTTP.
#include <map>
#include <sstream>

#include "actors/http/http_rig.hpp"
#include "runtime/runtime_state.hpp"
#include "support/scratch_folder.hpp"
#include "support/shared_files.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;

/// A client and a server in one runtime. A packet that starts with `s` takes its handler 30 ms.
struct TrafficRig : Rig {
  explicit TrafficRig(const Config& config) : Rig{config} {
    game.on_packet([this](const Connection&, Packet packet) {
      ++received;
      if (packet.bytes()[0] == 's') clock.advance(30ms);
    });
  }

  void connect() {
    auto [near, far] = make_memory_pair();
    server = game.open(std::move(near), {.name = "Steve\"</b>"});
    client = game.open(std::move(far), {.side = Side::client});
    for (const Connection& end : {server, client}) end.activate();
  }
  void exchange(const std::string& packet) {
    const int before = received;
    client.send(bytes_of(packet));
    game.flush();
    ASSERT_TRUE(eventually([&] { return game.drain(), received > before; }));
  }
  [[nodiscard]] std::map<std::string, double> series() const {
    std::map<std::string, double> all;
    std::istringstream lines{inspect(get("/metrics")).body};
    for (std::string line; std::getline(lines, line);) {
      if (line[0] != '#')
        all[line.substr(10, line.rfind(' ') - 10)] = std::stod(line.substr(line.rfind(' ')));
    }
    return all;
  }
  [[nodiscard]] bool timeline_is_on() const {
    return detail::state_of(runtime).loops.back()->thread.track.on();
  }

  Connection server;
  Connection client;
  int received = 0;
};

/// Each span of a trace under "THREAD/NAME".
std::multimap<std::string, nlohmann::json> spans_in(const Answer& answer) {
  EXPECT_EQ(answer.status, 200) << answer.body;
  std::map<int, std::string> threads;
  std::multimap<std::string, nlohmann::json> spans;
  const nlohmann::json trace = answer.json();
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("name") == "thread_name") threads[event.at("tid")] = event.at("args").at("name");
    if (event.at("ph") == "X")
      spans.emplace(threads.at(event.at("tid")) + '/' + event.at("name").get<std::string>(), event);
  }
  return spans;
}

TEST(TrafficMetrics, EverySeriesExistsFromTheStartAtZero) {
  Config config = listening();
  config.packet_types = {{'s', "slow"}, {700, "far"}};
  TrafficRig rig{config};
  const auto at_start = rig.series();
  rig.connect();
  for (const char* packet : {"slow", "a", "\xbc\x05", "\xbd\x05.", "\xbe\x05"}) rig.exchange(packet);
  rig.client.close();
  ASSERT_TRUE(eventually([&] { return rig.game.drain(), rig.runtime.snapshot().connections.empty(); }));

  const auto later = rig.series();
  EXPECT_EQ(later.size(), at_start.size());
  const std::map<std::string, double> expected{
      {R"(connections_closed_total{cause="local_close"})", 1},
      {R"(connections_closed_total{cause="replayed_handshake"})", 0},
      {R"(wire_bytes_total{direction="out"})", 5 * 2 + 12},
      {R"(wire_bytes_total{direction="in"})", 5 * 2 + 12},
      {R"(packets_total{direction="out",type="97"})", 1},
      {R"(packets_total{direction="in",type="far"})", 1},
      {R"(packet_bytes_total{direction="in",type="slow"})", 4},
      {R"(packet_bytes_total{direction="in",type="other"})", 5},
      {R"(packet_handler_seconds_total{type="slow"})", 0.03},
      {R"(handler_run_seconds{site="main",handler="packets",quantile="1"})", 0.03},
      {R"(handler_run_seconds_count{site="main",handler="send_hooks"})", 0},
      {R"(drain_duration_seconds_sum{site="main"})", 0.03}};
  for (const auto& [name, value] : expected) {
    ASSERT_TRUE(at_start.contains(name)) << name;
    EXPECT_EQ(at_start.at(name), 0) << name;
    EXPECT_DOUBLE_EQ(later.at(name), value) << name;
  }
  const auto bucket = [&](const std::string& bound) {
    return later.at(R"(drain_duration_seconds_bucket{site="main",le=")" + bound + "\"}");
  };
  EXPECT_EQ(bucket("0.05") - bucket("0.025"), 1);
  EXPECT_EQ(bucket("+Inf"), later.at(R"(drain_duration_seconds_count{site="main"})"));
}

TEST(TrafficMetrics, HaveTicksAndSpansOnceTheGameMarksThem) {
  TrafficRig rig{listening()};
  {
    const auto tick = rig.game.begin_tick();
    const auto outer = rig.game.span("the \"world\"");
    rig.clock.advance(10ms);
    const auto inner = rig.game.span("physics");
    rig.clock.advance(20ms);
  }
  using Series = std::map<std::string, double>;
  EXPECT_THAT(rig.series(), testing::IsSupersetOf(Series{
                                {R"(tick_duration_seconds_bucket{site="main",le="0.025"})", 0},
                                {R"(tick_duration_seconds_bucket{site="main",le="0.05"})", 1},
                                {R"(span_runs_total{site="main",span="physics"})", 1},
                                {R"(span_seconds_total{site="main",span="the \"world\""})", 0.03},
                                {R"(span_self_seconds_total{site="main",span="the \"world\""})", 0.01}}));
}

TEST(TimelineRoute, ShowsTheGamesSpansAndWhatAFrozenThreadIsStillIn) {
  Config config = listening();
  config.inspector.timeline = 10s;
  TrafficRig rig{config};
  rig.connect();
  std::multimap<std::string, nlohmann::json> spans;
  rig.game.on_packet([&](const Connection&, Packet) {
    ++rig.received;
    rig.clock.advance(3s);
    spans = spans_in(rig.inspect(get("/timeline")));
  });
  const auto tick = rig.game.begin_tick();
  auto physics = rig.game.span("physics");
  rig.clock.advance(5ms);
  physics.end();
  const auto network = rig.game.span("network");
  rig.exchange("a");

  for (const auto& [name, microseconds] : std::map<std::string, int>{
           {"tick", 3'005'000}, {"physics", 5'000}, {"network", 3'000'000}, {"packets: 97", 3'000'000}}) {
    ASSERT_EQ(spans.count("site main/" + name), 1U) << name;
    const nlohmann::json& span = spans.find("site main/" + name)->second;
    EXPECT_EQ(span.at("dur"), microseconds) << name;
    EXPECT_EQ(span.at("args").contains("unfinished"), name != "physics") << name;
  }
  EXPECT_EQ(spans.find("site main/packets: 97")->second.at("args").at("connection"), rig.server.id());
}

TEST(TimelineRoute, RecordsOnlyWhileItIsAskedAndForOneClientAtATime) {
  Config config = listening();
  config.packet_types = {{'s', "slow"}};
  TrafficRig rig{config};
  rig.connect();
  rig.exchange("s, and before");
  EXPECT_FALSE(rig.timeline_is_on());

  const Client asking{rig.runtime.ports().inspector, get("/timeline?duration=1s")};
  ASSERT_TRUE(eventually([&] { return rig.timeline_is_on(); }));
  expect_refused(rig.inspect(get("/timeline")), 429, "another client");
  EXPECT_EQ(rig.inspect(get("/snapshot")).status, 200);
  rig.clock.advance(100ms);
  rig.exchange("s");
  ASSERT_TRUE(eventually([&] { return rig.runtime.snapshot().loops.at(0).running.empty(); }));
  rig.clock.advance(1s);
  const auto spans = spans_in(asking.answer());
  EXPECT_FALSE(rig.timeline_is_on());

  for (const char* name :
       {"site main/drain", "site main/flush", "loop default-0/encode", "loop default-0/decode"})
    EXPECT_TRUE(spans.contains(name)) << name;
  ASSERT_EQ(spans.count("site main/packets: slow"), 1U);
  const nlohmann::json& slow = spans.find("site main/packets: slow")->second;
  EXPECT_EQ(slow.at("ts"), 100'000);
  EXPECT_EQ(slow.at("dur"), 30'000);
  EXPECT_EQ(slow.at("args").at("connection_name"), "Steve\"</b>");
}

TEST(TimelineRoute, ThatIsKeptGivesTheLastSecondsAtOnce) {
  Config config = listening();
  config.inspector.timeline = 10s;
  TrafficRig rig{config};
  rig.connect();
  for (int packet = 0; packet < 3; ++packet) {
    rig.exchange("s");
    rig.clock.advance(4s);
  }
  EXPECT_EQ(spans_in(rig.inspect(get("/timeline"))).count("site main/packets: 115"), 2U);
  EXPECT_EQ(spans_in(rig.inspect(get("/timeline?duration=5s"))).count("site main/packets: 115"), 1U);
  for (const char* query : {"duration=2", "duration=2min", "duration=0s"})
    expect_refused(rig.inspect(get(std::string{"/timeline?"} + query)), 400, "from 1ms to 1min");
  expect_refused(rig.inspect(get("/timeline?seconds=2")), 400, "duration");
  config.inspector.timeline = 0s;
  rig.runtime.reload(config);
  EXPECT_FALSE(rig.timeline_is_on());
}

TEST(TimelineRoute, SpansThatWereTimedToCrossAreNested) {
  Config config = listening();
  config.inspector.timeline = 10s;
  Rig rig{config};
  const TimePoint began = rig.clock.now();
  rig.clock.advance(10s);
  detail::Track& track = detail::state_of(rig.runtime).endpoints.at("main")->codec_thread.track;
  track.add({.name = "inner", .began = began + 1us, .took = 40us});
  track.add({.name = "outer", .began = began + 2us, .took = 200us});
  const auto spans = spans_in(rig.inspect(get("/timeline")));
  ASSERT_EQ(spans.count("site main/outer"), 1U);
  const nlohmann::json& outer = spans.find("site main/outer")->second;
  EXPECT_EQ(outer.at("ts"), 1);
  EXPECT_EQ(outer.at("dur"), 201);
}

TEST(TimelineRoute, DoesNotHoldUpAShutdown) {
  TrafficRig rig{listening()};
  const Client asking{rig.runtime.ports().inspector, get("/timeline?duration=1min")};
  ASSERT_TRUE(eventually([&] { return rig.timeline_is_on(); }));
  rig.runtime.shutdown(5s);
  EXPECT_EQ(asking.answer().status, 200);
}

TEST(RecordingRoutes, NeedTheTokenAndTheSettingAndAnswerWithWholeFiles) {
  const ScratchFolder folder;
  Config config = listening();
  TrafficRig rig{config};
  rig.connect();
  const auto stop = [&] {
    return rig.operate("DELETE /recordings/1 HTTP/1.1\r\n" + own_host + bearer + "\r\n");
  };
  expect_refused(rig.operate(post("/recordings/1", "")), 403, "recording.directory");
  config.recording.directory = folder.write("a file", "");
  rig.runtime.reload(config);
  expect_refused(rig.operate(post("/recordings/1", "", own_host)), 401, "token");
  expect_refused(rig.inspect(post("/recordings/1", "", own_host)), 401, "token");
  expect_refused(rig.operate(get("/recordings/1", own_host + bearer)), 405, "POST starts");
  expect_refused(rig.operate(post("/recordings/9", "")), 404, "no open connection 9");
  expect_refused(rig.operate(post("/recordings/../1", "")), 400, "id");
  expect_refused(stop(), 404, "has no recording");
  const Answer failed = rig.operate(post("/recordings/1", ""));
  EXPECT_EQ(failed.status, 500);
  EXPECT_THAT(failed.body, testing::HasSubstr("cannot create"));

  config.recording.directory = folder.path("traces");
  rig.runtime.reload(config);
  EXPECT_EQ(rig.operate(post("/recordings/1", "")).json().at("state"), "recording");
  expect_refused(rig.operate(post("/recordings/1", "")), 409, "already");
  rig.exchange("hello");
  const nlohmann::json result = stop().json();
  EXPECT_EQ(result.at("state"), "stopped");
  EXPECT_EQ(read_file(result.at("in_file").get<std::string>()), std::string("\0\0\0\0\5\0\0\0hello", 13));
  EXPECT_EQ(stop().json(), result);
}

}  // namespace
}  // namespace tickferry::test
