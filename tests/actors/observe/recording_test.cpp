#include <filesystem>

#include "actors/rig.hpp"
#include "support/scratch_folder.hpp"
#include "support/shared_files.hpp"
#include "trace.hpp"

#ifdef __linux__
#include <sys/resource.h>
#endif

namespace tickferry::test {
namespace {

class RecordingTest : public ScratchFolder, public ModeTest {
 protected:
  RecordingTest() { config.recording.directory = path("traces/é"); }

  RecordingSnapshot start(const Player& player) { return runtime().start_recording(player.connection.id()); }
  RecordingSnapshot ended(std::size_t index = 0) {
    EXPECT_TRUE(eventually([&] { return runtime().snapshot().recordings.at(index).state != "recording"; }));
    return runtime().snapshot().recordings.at(index);
  }

  static std::filesystem::path as_path(const std::string& name) {
    return std::u8string{name.begin(), name.end()};
  }
  /// "TICK:PACKET" for each record, as the command reads them.
  static Texts records_in(const std::string& file) {
    Texts records;
    for (const cli::TraceTick& each : cli::parse_trace(bytes_of(read_file(as_path(file)))).ticks) {
      for (const Bytes& packet : each.packets)
        records.push_back(std::to_string(each.number) + ':' + std::string{text_of(packet)});
    }
    return records;
  }
};

using Recordings = RecordingTest;
INSTANTIATE_TEST_SUITE_P(, Recordings, testing::Values(no_workers, workers, Mode{true, true}), mode_name);

TEST_P(Recordings, HaveTheGamesTickNumbersHoweverLateTheLoopIsAndNeverGoBack) {
  Player& player = join();
  ASSERT_EQ(start(player).state, "recording");
  hold_worker();
  for (const std::uint64_t number : {700U, 701U, 705U, 0U, 1U}) {
    const auto marked = game().begin_tick(number);
    player.send(std::to_string(number));
    game().flush();
    clock.advance(number == 700 ? 3s : 1ms);
  }
  release();
  player.say({"in"});
  tick();
  runtime().stop_recording(player.connection.id());
  const RecordingSnapshot result = ended();
  EXPECT_THAT(records_in(result.out_file), ElementsAre("700:700", "701:701", "705:705", "706:0", "707:1"));
  EXPECT_THAT(records_in(result.in_file), ElementsAre("1:in"));
}

TEST_P(Recordings, CountOnByTimeAtASiteThatMarksNoTicks) {
  config.sites = {{"main", {}}, {"plain", {}}};
  Endpoint& plain = runtime().endpoint("plain");
  plain.on_close(
      [&](const Connection& gone, const CloseReason& why) { player_of(gone).closes.push_back(why); });
  Player& player = join();
  ASSERT_EQ(start(player).state, "recording");
  game().begin_tick(700).end();
  player.send("marked");
  tick();
  ASSERT_TRUE(player.connection.move_to(plain));
  plain.drain();
  clock.advance(100ms);
  player.send("timed");
  player.connection.close();
  ASSERT_TRUE(eventually([&] { return plain.flush(), plain.drain(), !player.closes.empty(); }));
  EXPECT_THAT(records_in(ended().out_file), ElementsAre("700:marked", "702:timed"));
}

TEST_P(Recordings, HoldOneConnectionsPlainPacketsBetweenStartAndStop) {
  Player& player = open();
  player.compress();
  player.encrypt();
  player.connection.activate();
  Player& other = join();
  Group zone = game().make_group();
  zone.add(player.connection);
  player.send("before");
  tick();

  ASSERT_EQ(start(player).state, "recording");
  player.send("one");
  zone.send(bytes_of("group"));
  other.send("not ours");
  other.say({"not ours"});
  tick();
  clock.advance(49ms);  // a tick that is a little early
  player.send(kilobyte);
  player.say({"in", "too"});
  tick();
  clock.advance(120ms);
  player.send("late");
  tick();
  EXPECT_TRUE(runtime().stop_recording(player.connection.id()));
  EXPECT_FALSE(runtime().stop_recording(player.connection.id()));
  player.send("after");
  tick();

  const RecordingSnapshot result = ended();
  EXPECT_EQ(result.state, "stopped");
  EXPECT_THAT(records_in(result.out_file), ElementsAre("0:one", "0:group", "1:" + kilobyte, "3:late"));
  EXPECT_THAT(records_in(result.in_file), ElementsAre("0:in", "0:too"));
  EXPECT_EQ(result.packets, 6U);
  EXPECT_EQ(result.bytes, file_size(as_path(result.out_file)) + file_size(as_path(result.in_file)));
  EXPECT_THAT(player.heard(), SizeIs(6));
#ifdef __linux__
  using std::filesystem::perms;
  EXPECT_EQ(status(as_path(result.out_file)).permissions(), perms::owner_read | perms::owner_write);
#endif
}

TEST_P(Recordings, EndAtTheSizeLimitWithAWholeRecordAndNoEmptyFile) {
  config.recording.max_size = 3000;
  Player& player = join();
  const RecordingSnapshot began = start(player);
  for (int packet = 0; packet < 3; ++packet) player.send(kilobyte);
  player.send("small");
  tick();
  const RecordingSnapshot result = ended();
  EXPECT_EQ(result.state, "full");
  EXPECT_THAT(records_in(result.out_file), SizeIs(2));
  EXPECT_EQ(result.in_file, "");
  EXPECT_FALSE(exists(as_path(began.in_file)));
  EXPECT_TRUE(player.connection.is_open());
  EXPECT_NE(start(player).out_file, result.out_file);
}

TEST_P(Recordings, EndWithTheirConnectionOrTheRuntime) {
  Player& leaves = join();
  Player& stays = join();
  start(leaves);
  const std::string file = start(stays).out_file;
  leaves.send("bye");
  leaves.connection.close();
  settle();
  EXPECT_EQ(ended(1).state, "closed");
  EXPECT_THAT(records_in(ended(1).out_file), ElementsAre("0:bye"));
  stays.send("last");
  destroy_runtime();
  EXPECT_THAT(records_in(file), ElementsAre("0:last"));
}

TEST_P(Recordings, KeepApartConnectionsThatShareABitOfTheFilter) {
  Player& first = join();
  for (int between = 0; between < 63; ++between) join();
  Player& twin = join();
  ASSERT_EQ(twin.connection.id(), first.connection.id() + 64);
  start(first);
  twin.send("unrecorded");
  tick();
  EXPECT_FALSE(runtime().stop_recording(twin.connection.id()));
  start(twin);
  first.send("first");
  tick();
  runtime().stop_recording(first.connection.id());
  twin.send("twin");
  tick();
  runtime().stop_recording(twin.connection.id());
  EXPECT_THAT(records_in(ended(1).out_file), ElementsAre("0:first"));
  EXPECT_THAT(records_in(ended(0).out_file), ElementsAre("0:twin"));
}

TEST_P(Recordings, AreRefusedWithTheReason) {
  const std::string directory = std::exchange(config.recording.directory, "");
  Player& player = join();
  const auto refusal = [&](ConnectionId id) {
    const RecordingSnapshot answer = runtime().start_recording(id);
    return answer.state + ": " + answer.error;
  };
  EXPECT_THAT(refusal(player.connection.id()), testing::MatchesRegex("refused: .*recording.directory.*"));
  config.recording.directory = directory;
  runtime().reload(config);
  EXPECT_EQ(refusal(99), "refused: there is no open connection 99");
  EXPECT_FALSE(exists(as_path(directory)));
  start(player);
  EXPECT_EQ(refusal(player.connection.id()), "refused: connection 1 is being recorded already");
  for (int more = 0; more < 7; ++more) EXPECT_EQ(start(join()).state, "recording");
  EXPECT_EQ(refusal(join().connection.id()), "refused: 8 recordings are in progress, which is the most");
}

TEST_P(Recordings, AreRefusedWhenTheFolderMightPassItsTotal) {
  config.recording = {.directory = path(""), .max_size = 3000, .max_total_size = 10'000};
  const std::string earlier = write("1-1-connection-1-out.trace", std::string(4000, 'x'));
  std::ignore = write("notes.txt", std::string(20'000, 'x'));
  Player& first = join();
  Player& third = join();
  const std::string file = start(first).out_file;
  first.send(kilobyte);
  tick();
  std::error_code not_yet;
  ASSERT_TRUE(eventually([&] { return file_size(as_path(file), not_yet) == 1006; }));
  EXPECT_EQ(start(join()).state, "recording");

  const RecordingSnapshot refused = start(third);
  EXPECT_EQ(refused.state, "refused");
  EXPECT_THAT(refused.error, HasSubstr("recording.max_total_size = 10000"));
  runtime().stop_recording(first.connection.id());
  ended(1);
  EXPECT_THAT(start(third).error, HasSubstr("take 8006 bytes"));
  EXPECT_TRUE(remove(as_path(earlier)));
  EXPECT_EQ(start(third).state, "recording");
}

TEST_P(Recordings, StopWhenAReloadForbidsThem) {
  start(join());
  config.recording.directory.clear();
  runtime().reload(config);
  EXPECT_EQ(ended().state, "stopped");
}

TEST_P(Recordings, OnlyTheLastFewAreRemembered) {
  Player& player = join();
  for (int round = 0; round < 20; ++round) {
    ASSERT_EQ(start(player).state, "recording");
    runtime().stop_recording(player.connection.id());
    ended();
  }
  EXPECT_THAT(runtime().snapshot().recordings, SizeIs(16));
}

TEST_P(Recordings, ThatCannotBeWrittenFailAndSpareTheConnection) {
  config.recording.directory = write("a file", "");
  Player& player = join();
  start(player);
  player.send("a");
  tick();
  const RecordingSnapshot result = ended();
  EXPECT_EQ(result.state, "failed");
  EXPECT_THAT(result.error, HasSubstr("cannot create " + config.recording.directory));
  EXPECT_THAT(player.heard(), ElementsAre("a"));
  // With no log thread, the sink is for the game thread alone.
  EXPECT_TRUE(!mode.async || eventually([&] { return log().find(result.error) != std::string::npos; }));
  destroy_runtime();
  EXPECT_EQ(log().find(result.error) != std::string::npos, mode.async);
}

#ifdef __linux__
TEST_P(Recordings, ALimitOnFileSizesDoesNotEndTheProcessOrSpoilTheTrace) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{2500, before.rlim_max};
  Player& player = join();
  const std::string file = start(player).out_file;
  player.send(kilobyte);
  tick();
  std::error_code not_yet;
  ASSERT_TRUE(eventually([&] { return file_size(as_path(file), not_yet) == 1006; }));
  setrlimit(RLIMIT_FSIZE, &small);
  for (int packet = 0; packet < 5; ++packet) player.send(kilobyte);
  tick();
  const RecordingSnapshot result = ended();
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(result.state, "failed");
  EXPECT_THAT(result.error, HasSubstr("File too large"));
  EXPECT_THAT(records_in(file), SizeIs(1));
}
#endif

}  // namespace
}  // namespace tickferry::test
