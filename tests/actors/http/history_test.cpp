#include "monitoring/history.hpp"

#include "actors/http/http_rig.hpp"
#include "runtime/runtime_state.hpp"
#include "support/paths.hpp"
#include "support/shared_files.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;

/// Two players, whose codecs run on the test's thread.
struct HistoryRig : Rig {
  HistoryRig() {
    game.on_packet([](const Connection&, Packet) {});
    for (Connection& player : players) {
      auto [near, far] = make_memory_pair();
      player = game.open(std::move(near));
      game.open(std::move(far), {.side = Side::client});
    }
  }

  /// A tick that takes 20 ms, in which `player` is sent so many bytes.
  void play(std::size_t bytes, std::size_t player = 0) {
    const auto tick = game.begin_tick();
    players.at(player).send(bytes_of(std::string(bytes, 'p')));
    game.flush();
    game.drain(forever);
    clock.advance(20ms);
  }
  /// Steps to the next whole second, and waits for its sample.
  void finish_second() {
    // The sampler looks every 250 ms, so it cannot still be waiting for a later time than this.
    clock.advance(TimePoint{start + ++second * 1s} - clock.now());
    ASSERT_TRUE(
        eventually([&] { return !history("?since=" + std::to_string(second - 1)).at("samples").empty(); }));
  }
  [[nodiscard]] nlohmann::json history(const std::string& query = "") const {
    return inspect(get("/history" + query)).json();
  }

  std::array<Connection, 2> players;
  const TimePoint start = clock.now();
  int second = 0;
};

TEST(History, ShowsAFreezeAndItsDipInTrafficToWhoeverComesLater) {
  HistoryRig rig;
  rig.play(1000);
  rig.finish_second();
  {
    const auto tick = rig.game.begin_tick();
    for (int frozen = 0; frozen < 8; ++frozen) rig.finish_second();
  }
  for (int later = 0; later < 3; ++later) {
    rig.play(1000);
    rig.finish_second();
  }

  const nlohmann::json history = rig.history();
  EXPECT_EQ(history.at("uptime_seconds"), 12);
  const nlohmann::json& samples = history.at("samples");
  ASSERT_EQ(samples.size(), 12U);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const nlohmann::json& sample = samples[index];
    const bool frozen = index >= 1 && index <= 8;
    SCOPED_TRACE(sample.dump());
    EXPECT_EQ(sample.at("uptime_seconds"), index + 1);
    EXPECT_EQ(sample.at("out_bytes_per_second"), frozen ? 0 : 1003);
    EXPECT_EQ(sample.at("drains") != 0, !frozen);
    EXPECT_EQ(sample.at("tick_max_seconds"), index == 9 ? 8 : frozen ? 0 : 0.02);
    EXPECT_EQ(sample.at("stall_seconds"), frozen ? index : 0);
    EXPECT_EQ(sample.at("connections"), 4);
    EXPECT_EQ(sample.at("loop_shares").size(), 1U);
  }
  EXPECT_EQ(samples[9].at("tick_mean_seconds"), 4.01);
  EXPECT_EQ(rig.inspect(get("/snapshot")).json().at("ended_stalls").at(0).at("seconds"), 8);
  EXPECT_EQ(rig.history("?since=10.5").at("samples").size(), 2U);
}

TEST(History, KeepsTheFirstSnapshotInALongTimeFromRankingPlayersByTheirPast) {
  HistoryRig rig;
  rig.play(100'000, 0);
  for (int later = 0; later < 4; ++later) {
    rig.play(100, 1);
    rig.finish_second();
  }
  const Snapshot snapshot = rig.runtime.snapshot();
  EXPECT_EQ(snapshot.connections.at(0).out.wire_bytes_per_second, 0);
  EXPECT_EQ(snapshot.connections.at(2).out.wire_bytes_per_second, 102);
}

TEST(History, KeepsAnHourAndNoMore) {
  ManualClock clock;
  Runtime runtime{Config::parse("network.async = false"), {.clock = &clock}};
  detail::RuntimeState& state = detail::state_of(runtime);
  detail::History history{state.inspector, state.endpoints};
  for (int second = 0; second < 3700; ++second) {
    clock.advance(1s);
    history.look(clock.now());
  }
  const auto samples = history.since(0);
  ASSERT_EQ(samples.size(), 3600U);
  EXPECT_EQ(samples.front().uptime_seconds, 101);
}

/// Lets something happen in the midst of a sample, at one of its readings of the time.
struct InterruptingClock final : Clock {
  [[nodiscard]] TimePoint now() const noexcept override {
    if (--readings_left == 0) interruption();
    return time;
  }

  TimePoint time{};
  std::function<void()> interruption;
  mutable int readings_left = 0;
};

TEST(History, LosesNoSpikeThatEndsWhileASampleIsTaken) {
  for (int reading = 1;; ++reading) {
    InterruptingClock clock;
    Runtime runtime{Config::parse("network.async = false\ninspector.watchdog = '0 s'"), {.clock = &clock}};
    detail::RuntimeState& state = detail::state_of(runtime);
    detail::History history{state.inspector, state.endpoints};
    auto spike = runtime.endpoint().begin_tick();
    clock.time += 8s;
    clock.interruption = [&] { spike.end(); };
    clock.readings_left = reading;
    history.look(clock.time);
    if (std::exchange(clock.readings_left, 0) > 0) {
      EXPECT_GT(reading, 2);
      break;
    }
    runtime.endpoint().begin_tick().end();  // so that the mean does not give the spike away
    clock.time += 1s;
    history.look(clock.time);

    double longest = 0;
    for (const detail::History::Sample& sample : history.since(0)) {
      if (sample.ticks.count != 0) longest = std::max(longest, sample.ticks.max_seconds);
    }
    EXPECT_EQ(longest, 8) << "at reading " << reading;
  }
}

TEST(Compat, EveryFieldOfAReleasesHistoryIsStillThere) {
  HistoryRig rig;
  for (int sample = 0; sample < 2; ++sample) rig.finish_second();
  const nlohmann::json fields = rig.history().flatten();
  const nlohmann::json released =
      nlohmann::json::parse(read_file(source_path("tests/compat/history_0_3.json"))).flatten();
  for (const auto& field : released.items()) EXPECT_TRUE(fields.contains(field.key())) << field.key();
  EXPECT_EQ(released.size(), 28U);
}

TEST(History, RefusesABadQueryByName) {
  const Rig rig;
  for (const char* query : {"?since=soon", "?since=", "?since=1e999", "?from=1"})
    expect_refused(rig.inspect(get(std::string{"/history"} + query)), 400, "since");
}

}  // namespace
}  // namespace tickferry::test
