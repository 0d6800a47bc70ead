#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "actors/stalls.hpp"
#include "tickferry/detail/snapshot_fields.hpp"

namespace tickferry::monitoring {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Every string in a snapshot.
template <class T>
void add_text(const T& value, std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    text += value + "\n";
  } else if constexpr (detail::Described<T>) {
    detail::for_each_field(value, [&](const char* /*name*/, const auto& field) { add_text(field, text); });
  } else if constexpr (!std::is_arithmetic_v<T>) {
    for (const auto& element : value) add_text(element, text);
  }
}

template <class T>
void expect_fully_described() {
  T value;
  std::size_t size = 0;
  detail::for_each_field(value, [&](const char* name, auto& field) {
    size += sizeof field;
    using Field = std::decay_t<decltype(field)>;
    if constexpr (detail::Described<Field>) {
      expect_fully_described<Field>();
    } else if constexpr (!std::is_arithmetic_v<Field> && !std::is_same_v<Field, std::string>) {
      SCOPED_TRACE(name);
      expect_fully_described<typename Field::value_type>();
    }
  });
  EXPECT_EQ(size, sizeof(T)) << "the build has missed a member of snapshot.hpp";
}

TEST(SnapshotFields, DescribeEveryMember) { expect_fully_described<Snapshot>(); }

class Inspector : public testing::Test {
 protected:
  ~Inspector() override {
    gate.open();
    runtime.reset();
  }

  Endpoint& start(const std::string& toml) {
    const auto keep = [this](LogLevel /*level*/, std::string_view line) {
      const std::lock_guard lock{mutex_};
      log_.emplace_back(line);
    };
    runtime.emplace(Config::parse(toml), RuntimeOptions{.clock = &clock, .log_sink = keep});
    return runtime->endpoint();
  }

  std::vector<std::string> log() {
    const std::lock_guard lock{mutex_};
    return log_;
  }

  std::vector<std::string> stalls() {
    std::vector<std::string> found;
    for (const StallSnapshot& stall : runtime->snapshot().stalls) found.push_back(stall.message);
    return found;
  }

  static std::pair<Connection, Connection> open_pair(Endpoint& server, Endpoint& client) {
    auto [near, far] = make_memory_pair();
    return {server.open(std::move(near), {.name = "player"}),
            client.open(std::move(far), {.side = Side::client})};
  }

  ManualClock clock;
  Gate gate;
  std::optional<Runtime> runtime;

 private:
  std::mutex mutex_;
  std::vector<std::string> log_;
};

TEST_F(Inspector, M1_NamesTheStuckHandlerAndEveryStuckLoop) {
  Endpoint& game = start("network.threads = 2");
  game.site().handle<Freeze>([&](Freeze) { gate.pass(); }, "save\x1b[2Jworld");
  auto frozen = game.site().request(Freeze{}, forever);
  std::thread game_thread{[&] {
    jam_a_loop(game, gate);
    jam_a_loop(game, gate);
    game.drain();
  }};
  EXPECT_TRUE(gate.reached_by(3));
  clock.advance(999ms);
  EXPECT_THAT(stalls(), IsEmpty());
  clock.advance(2001ms);
  const Snapshot snapshot = runtime->snapshot();
  EXPECT_THAT(stalls(),
              ElementsAre("site main has been in the handler save?[2Jworld for 3.0 s",
                          "loop default-0 has been in the transport stage of connection 1 for 3.0 s",
                          "loop default-1 has been in the transport stage of connection 2 for 3.0 s"));
  gate.open();
  game_thread.join();

  EXPECT_EQ(snapshot.sites.at(0).running, "save?[2Jworld");
  EXPECT_EQ(snapshot.sites.at(0).running_seconds, 3);
  for (const LoopSnapshot& loop : snapshot.loops) {
    EXPECT_EQ(loop.running_seconds, 3);
    EXPECT_EQ(loop.connections, 1U);
    EXPECT_EQ(loop.backlog, 1U);
    EXPECT_DOUBLE_EQ(loop.busy_share, 1);
  }
  EXPECT_TRUE(eventually([&] { return stalls().empty(); }));
}

TEST_F(Inspector, M1_NamesACodecStageOnTheGameThreadAndAPacketHandler) {
  Endpoint& game = start("network.async = false");
  std::thread game_thread{[&] { jam_a_loop(game, gate); }};
  EXPECT_TRUE(gate.reached_by(1));
  clock.advance(2s);
  EXPECT_THAT(stalls(), ElementsAre("site main has been in the transport stage of connection 1 for 2.0 s"));
  gate.open();
  game_thread.join();

  game.site().bind();
  std::vector<std::string> seen;
  game.on_packet([&](const Connection& /*from*/, Packet /*packet*/) {
    clock.advance(1s);
    seen = stalls();
  });
  open_pair(game, game).second.send(bytes_of("hello"));
  game.flush();
  game.drain();
  EXPECT_THAT(seen, ElementsAre("site main has been in the packet handler for 1.0 s, with packet type 104 "
                                "from connection 2 (player)"));
}

TEST_F(Inspector, M2_ASiteThatDoesNotDrainIsAStallOnlyWhileJobsWait) {
  Endpoint& game = start("network.async = false");
  game.drain();
  clock.advance(1h);
  EXPECT_THAT(stalls(), IsEmpty()) << "idle";
  auto ticket = game.site().post([] {});
  EXPECT_THAT(stalls(), IsEmpty()) << "work has only just come";

  clock.advance(4s);
  const Snapshot snapshot = runtime->snapshot();
  EXPECT_THAT(stalls(), ElementsAre("site main has not drained for 4.0 s while 1 job waits"));
  EXPECT_EQ(snapshot.stalls.at(0).kind, "not_draining");
  EXPECT_EQ(snapshot.sites.at(0).oldest_wait_seconds, 4);
  EXPECT_EQ(snapshot.sites.at(0).since_last_drain_seconds, 4);
  EXPECT_EQ(snapshot.sites.at(0).running, "");
  game.drain();
  EXPECT_EQ(ticket.wait().outcome, Outcome::done);
  EXPECT_THAT(stalls(), IsEmpty());
}

TEST_F(Inspector, M2_TheFirstSnapshotFindsAStall) {
  Endpoint& game = start("network.async = false");
  game.drain();
  game.drain();
  auto ticket = game.site().post([] {});
  clock.advance(5s);
  const Snapshot snapshot = runtime->snapshot();
  EXPECT_EQ(snapshot.stalls.size(), 1U);
  EXPECT_EQ(snapshot.sites.at(0).since_last_drain_seconds, 5);
  EXPECT_FALSE(ticket.ready());
}

TEST_F(Inspector, M2_JobsThatTimeOutInTurnAreOneStall) {
  Endpoint& game = start("network.async = false");
  for (int attempt = 0; attempt < 4; ++attempt) {
    auto ticket = game.site().post([] {}, 400ms);
    EXPECT_EQ(stalls().size(), attempt == 3 ? 1U : 0U);
    clock.advance(400ms);
    EXPECT_EQ(ticket.wait().outcome, Outcome::timed_out);
  }
  clock.advance(1h);
  auto ticket = game.site().post([] {});
  EXPECT_THAT(stalls(), IsEmpty());
}

TEST_F(Inspector, M2_ABacklogThatDrainsIsNoStall) {
  Endpoint& game = start("network.async = false");
  int ran = 0;
  for (int job = 0; job < 10; ++job) static_cast<void>(game.site().post([&] { ++ran; }));
  for (int tick = 0; tick < 5; ++tick) {
    game.drain(0ms);
    clock.advance(900ms);
    EXPECT_THAT(stalls(), IsEmpty());
  }
  clock.advance(100ms);
  EXPECT_THAT(stalls(), ElementsAre("site main has not drained for 1.0 s while 5 jobs wait"));
  EXPECT_EQ(ran, 5);
}

TEST_F(Inspector, M2_WaitingPacketsAreAStallUnlessTheHostHoldsThem) {
  for (const bool offloaded : {false, true}) {
    Endpoint& game = start("network.threads = 1");
    std::string heard;
    game.on_packet([&](const Connection& /*from*/, Packet packet) { heard += text_of(packet.bytes()); });
    const auto [server, client] = open_pair(game, game);
    if (offloaded) server.activate();
    game.flush();
    game.drain();
    client.send(bytes_of("hello"));
    game.flush();
    ASSERT_TRUE(eventually([&] { return clock.advance(1ms), !stalls().empty(); }));
    EXPECT_THAT(stalls(), ElementsAre(HasSubstr("packets or events wait")));
    ASSERT_TRUE(eventually([&] { return runtime->snapshot().sites.at(0).waiting_batches == 1; }));

    server.hold_input();
    EXPECT_TRUE(eventually([&] { return game.drain(), clock.advance(1s), stalls().empty(); }));
    EXPECT_EQ(runtime->snapshot().sites.at(0).waiting_batches, 1U);
    EXPECT_EQ(heard, "");
    server.resume_input();
    EXPECT_TRUE(eventually([&] { return game.drain(), heard == "hello"; }));
  }
}

TEST_F(Inspector, M3_TheSnapshotCountsEachTicketsOutcomeAndItsQueuesEmpty) {
  Endpoint& game = start("network.threads = 1\nsites.main.capacity = 5");
  DrainSite& site = game.site();
  site.handle<Heal>(
      [](Heal heal) { return heal.points >= 0 ? heal.points : throw std::runtime_error{"no"}; });
  std::vector<Ticket<int>> tickets;
  for (const int points : {1, 2, -1}) tickets.push_back(site.request(Heal{points}, forever));
  tickets.push_back(site.request(Heal{}, 1s));
  tickets.push_back(site.request(Heal{}, forever));
  tickets.push_back(site.request(Heal{}, forever));
  static_cast<void>(site.request(Freeze{}, forever));
  EXPECT_TRUE(tickets[4].cancel());
  EXPECT_GT(runtime->snapshot().sites.at(0).depth_bytes, 0U);
  clock.advance(1s);

  int received = 0;
  game.on_packet([&](const Connection& /*from*/, Packet /*packet*/) { ++received; });
  const auto [server, client] = open_pair(game, game);
  for (const Connection& each : {server, client}) {
    each.activate();
    each.send(Bytes(1000, 7));
  }
  game.flush();
  Snapshot snapshot;
  ASSERT_TRUE(eventually([&] {
    game.drain();
    snapshot = runtime->snapshot();
    return received == 2 && snapshot.queued.send_bytes + snapshot.queued.receive_bytes == 0;
  }));

  std::map<std::string, std::uint64_t> outcomes;
  for (const auto& [outcome, count] : snapshot.sites.at(0).outcomes) {
    if (count != 0) outcomes[outcome] = count;
  }
  const decltype(outcomes) expected{{"done", 2},      {"failed", 1}, {"timed_out", 1},
                                    {"cancelled", 1}, {"full", 1},   {"no_handler", 1}};
  EXPECT_EQ(outcomes, expected);
  std::vector<Outcome> told;
  told.reserve(tickets.size());
  for (Ticket<int>& ticket : tickets) told.push_back(ticket.wait().outcome);
  EXPECT_THAT(told, ElementsAre(Outcome::done, Outcome::done, Outcome::failed, Outcome::timed_out,
                                Outcome::cancelled, Outcome::full));
  EXPECT_EQ(snapshot.sites.at(0).submitted, 7U);
  EXPECT_EQ(snapshot.sites.at(0).depth_bytes, 0U);
  EXPECT_EQ(snapshot.queued.decoded_bytes, 0U);
  for (const ConnectionSnapshot& each : runtime->snapshot().connections)
    EXPECT_EQ(each.in.queued_bytes + each.out.queued_bytes, 0U);
}

TEST_F(Inspector, RatesAreSteadyAtAnyPollingFrequency) {
  for (const int ticks_between_polls : {1, 20, 100}) {
    Endpoint& game = start("network.async = false");
    auto transport = std::make_unique<Sink>();
    const Sink& sink = *transport;
    const Connection connection = game.open(std::move(transport));
    connection.enable_compression();
    connection.activate();
    FlowSnapshot out;
    const auto play = [&](int packets_per_tick) {
      for (int tick = 1; tick <= 100; ++tick) {
        for (int packet = 0; packet < packets_per_tick; ++packet) connection.send(Bytes(1000, 7));
        game.flush();
        clock.advance(50ms);
        if (tick % ticks_between_polls == 0) out = runtime->snapshot().connections.at(0).out;
      }
    };
    play(3);
    EXPECT_EQ(out.wire_bytes, sink.bytes);
    EXPECT_NEAR(out.packets_per_second, 60, 1e-6);
    EXPECT_NEAR(out.wire_bytes_per_second, static_cast<double>(out.wire_bytes) / 5, 1e-6);
    EXPECT_GT(out.compression_ratio, 10);
    play(0);
    EXPECT_EQ(out.packets_per_second, 0);
  }
}

TEST_F(Inspector, M4_AStuckLogReaderHoldsUpNobodyAndMemoryStaysBounded) {
  std::atomic<int> lines{0};
  const auto stuck_reader = [&](LogLevel /*level*/, std::string_view /*line*/) { ++lines, gate.pass(); };
  runtime.emplace(Config::parse("network.threads = 1\nlog.level = 'debug'"),
                  RuntimeOptions{.log_sink = stuck_reader});
  Endpoint& game = runtime->endpoint();
  int closed = 0;
  game.on_close([&](const Connection& /*connection*/, const CloseReason& /*reason*/) { ++closed; });
  const auto churn = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      std::vector<Connection> connections;
      while (connections.size() < 100) connections.push_back(game.open(std::make_unique<Sink>()));
      for (const Connection& each : connections) each.activate();
      EXPECT_EQ(runtime->snapshot().connections.size(), 100U);
      for (const Connection& each : connections) each.close();
      game.flush();
      closed = 0;
      EXPECT_TRUE(eventually([&] { return game.drain(), closed == 100; }));
    }
  };
  churn(20);
  const std::size_t warm = test::heap_in_use();
  churn(80);
  // The loop may let go of the last connections only after it has reported their ends.
  EXPECT_TRUE(eventually([&] { return test::heap_in_use() < warm + 400'000; }))
      << "50 bytes for each connection that has gone";

  const Snapshot snapshot = runtime->snapshot();
  EXPECT_EQ(snapshot.opened, 10'000U);
  EXPECT_EQ(snapshot.closed.at(0).count, 10'000U);
  EXPECT_EQ(snapshot.recent_closes.size(), 32U);
  EXPECT_THAT(snapshot.connections, IsEmpty());
  gate.open();
  runtime.reset();
  EXPECT_LT(lines, 2000);
}

TEST_F(Inspector, M5_ADecryptFailureIsNamedWithoutKeysOrPayloads) {
  Endpoint& game = start("network.threads = 1\ncodec.format = 'bedrock'");
  game.on_packet([](const Connection& /*from*/, Packet /*packet*/) {});
  const auto [server, client] = open_pair(game, game);
  Key key{};
  key.fill('K');
  server.enable_encryption(key);
  server.activate();
  key.fill('Q');
  client.enable_encryption(key);
  client.send(bytes_of("PPPPPPPPPPPP"));
  game.flush();
  ASSERT_TRUE(
      eventually([&] { return game.drain(), runtime->snapshot().connections.empty() && !log().empty(); }));

  std::string text;
  add_text(runtime->snapshot(), text);
  EXPECT_THAT(text, HasSubstr("player\nbad_checksum\n"));
  EXPECT_THAT(log(), ElementsAre(HasSubstr("connection 1 (player) closed: bad_checksum")));
  text += log().at(0);
  for (const char* secret : {"KKK", "QQQ", "PPP", "4b4b", "4B4B", "5151", "5050"})
    EXPECT_THAT(text, Not(HasSubstr(secret)));
}

TEST_F(Inspector, TheWatchdogLogsEachStallOnce) {
  Endpoint& game = start("network.threads = 1\ninspector.watchdog = '8 ms'\n[sites.main]\n[sites.other]");
  static_cast<void>(game.site().post([] {}));
  clock.advance(8ms);
  ASSERT_TRUE(eventually([&] { return !log().empty(); }));

  // Each new stall that it finds proves that it has looked at the older ones again.
  static_cast<void>(runtime->endpoint("other").site().post([] {}));
  clock.advance(8ms);
  ASSERT_TRUE(eventually([&] { return log().size() >= 2; }));
  jam_a_loop(game, gate);
  ASSERT_TRUE(gate.reached_by(1));
  clock.advance(8ms);
  ASSERT_TRUE(eventually([&] { return log().size() >= 3; }));
  game.drain();
  static_cast<void>(game.site().post([] {}));
  clock.advance(8ms);
  ASSERT_TRUE(eventually([&] { return log().size() >= 4; }));

  const char* main_stalled = "stall: site main has not drained for 8 ms while 1 job waits";
  EXPECT_THAT(log(), ElementsAre(main_stalled, HasSubstr("site other"),
                                 AllOf(HasSubstr("default-0"), HasSubstr("transport")), main_stalled));
}

}  // namespace
}  // namespace tickferry::monitoring
