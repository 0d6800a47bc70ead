// A snapshot as `top` and `inspect` print it.
#include "inspect/render.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "inspect/cells.hpp"

namespace tickferry::test {
namespace {

using cli::ServerView;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string text_of(const std::vector<ServerView>& servers, cli::Screen screen = {}) {
  std::string text;
  for (const cli::Line& line : cli::render_top(servers, screen)) text += line.text + '\n';
  return text;
}

Snapshot crowded(const std::string& name, double figure) {
  Snapshot snapshot{.uptime_seconds = figure};
  snapshot.offload = {.max_threads = UINT64_MAX, .submitted = 1, .running = name, .running_seconds = figure};
  for (std::uint64_t index = 0; index < 30; ++index) {
    snapshot.stalls.push_back({.message = name});
    snapshot.sites.push_back({.name = name, .depth = UINT64_MAX, .running = name, .running_seconds = figure});
    snapshot.loops.push_back({.name = name, .busy_share = figure, .running = name});
    snapshot.connections.push_back({.id = index,
                                    .name = name,
                                    .state = name,
                                    .out = {.wire_bytes_per_second = figure},
                                    .address = name,
                                    .rtt_seconds = figure,
                                    .loss = figure});
    snapshot.packet_types.push_back({.type = index, .name = name, .in_bytes_per_second = figure});
    snapshot.slow_drains.push_back({.site = name,
                                    .age_seconds = figure,
                                    .seconds = figure,
                                    .causes = {{.handler = name,
                                                .type_name = name,
                                                .connection = index,
                                                .connection_name = name,
                                                .seconds = -figure}}});
    snapshot.listeners.push_back({.name = name, .url = name, .site = name, .refused = UINT64_MAX});
    snapshot.recent_closes.push_back({.cause = name});
  }
  return snapshot;
}

TEST(TopRendering, ShowsTheOffloadPoolAndTasksOnceTheyAreUsed) {
  Snapshot snapshot{.sites = {{.name = "main"}}, .offload = {.max_threads = 4}};
  EXPECT_THAT(text_of({{.address = "a:1", .snapshot = snapshot}}),
              AllOf(Not(HasSubstr("OFFLOAD")), Not(HasSubstr("TASKS"))));
  snapshot.sites[0].tasks = 9;
  snapshot.offload = {.max_threads = 4,
                      .busy_threads = 2,
                      .depth = 7,
                      .submitted = 30,
                      .outcomes = {{"done", 16}, {"full", 2}, {"timed_out", 3}},
                      .oldest_wait_seconds = 2,
                      .running = "save",
                      .running_seconds = 3};
  EXPECT_THAT(text_of({{.address = "a:1", .snapshot = snapshot}}),
              EndsWith("OFFLOAD                 JOBS  OLDEST  MISSED  RUNNING LONGEST\n"
                       "2 of 4 busy                7    2.0s       5  save 3.0s\n"
                       "TASKS OF SITE          ALIVE  FAILED\n"
                       "main                       9       0\n"));
}

TEST(TopRendering, ShowsListeners) {
  const Snapshot snapshot{.listeners = {{"players", "enet://0.0.0.0:7777", "main", 0, 12, 3}}};
  EXPECT_THAT(text_of({{.address = "a:1", .snapshot = snapshot}}),
              EndsWith("LISTENER             OPEN  TAKEN REFUSED  URL AND SITE\n"
                       "players                no     12       3  enet://0.0.0.0:7777 main\n"));
}

TEST(TopRendering, ShowsStallsFirstAndTheHeaviestConnections) {
  Snapshot snapshot{.uptime_seconds = 12};
  snapshot.stalls.push_back(
      {.message = "site main has been in the handler a_rather_long_name_for_a_handler for 2.0 s"});
  snapshot.sites.push_back(
      {.name = "main", .depth = 3, .oldest_wait_seconds = 0.25, .running = "save", .running_seconds = 2});
  snapshot.loops.push_back({.name = "default-0",
                            .connections = 3,
                            .busy_share = 0.42,
                            .backlog = 7,
                            .compression_cache = {.hits = 9, .misses = 1, .hit_rate = 0.9}});
  snapshot.connections = {{.id = 1, .name = "idle", .state = "handshake"},
                          {.id = 2,
                           .name = "busy",
                           .state = "active",
                           .loop = "default-0",
                           .out = {.wire_bytes_per_second = 12'345, .compression_ratio = 2.5}},
                          {.id = 3,
                           .name = "clogged",
                           .state = "closing",
                           .out = {.queued_bytes = 2'000'000},
                           .codec_seconds = 0.5}};
  EXPECT_EQ(text_of({{"a:1", snapshot}}, {80, 11}),
            "STALL a:1: site main has been in the handler a_rather_long_name_for_a_handler\n"
            "      for 2.0 s\n"
            "\n"
            "a:1  up 12.0s  3 open  0 closed\n"
            "SITE                    JOBS BATCHES  OLDEST  LAST DRAIN  RUNNING\n"
            "main                       3       0   250ms       0 ago  save 2.0s\n"
            "LOOP                   CONNS    BUSY BACKLOG  CACHED  RUNNING\n"
            "default-0                  3     42%       7     90%\n"
            "CONNECTION 2/3       OUT B/s IN B/s QUEUED RATIO CODEC   RTT LOSS  LOOP OR STATE\n"
            "#3 clogged                 0      0   2.0M   0.0 500ms     -    -  closing\n"
            "#2 busy                12.3k      0      0   2.5     0     -    -  default-0\n");
}

TEST(TopRendering, CountsTheConnectionsThatASnapshotLeavesOut) {
  const Snapshot snapshot{.connections = {{.id = 7}}, .open_connections = 300};
  EXPECT_THAT(text_of({{"a:1", snapshot}}), AllOf(HasSubstr("  300 open"), HasSubstr("CONNECTION 1/300 ")));
}

TEST(TopRendering, ShowsTheTransportWhereItFits) {
  const Snapshot snapshot{.connections = {{.id = 1, .state = "closing", .transport = "nethernet"}}};
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {90, 24}),
              AllOf(HasSubstr("LOSS TRANSPORT  LOOP OR STATE\n"), EndsWith("- nethernet  closing\n")));
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {89, 24}), HasSubstr("LOSS  LOOP OR STATE\n"));
}

TEST(TopRendering, ShowsRoundTripLossAndAddressWithin80Columns) {
  const std::string address = "[2001:db8:1111:2222:3333:4444:5555:6666]:65535";
  Snapshot snapshot;
  snapshot.connections = {
      {.id = 1, .state = "active", .loop = "default-10", .rtt_seconds = 0.001},
      {.id = 2, .state = "handshake", .address = address, .rtt_seconds = 0.25, .loss = 0.004},
      {.id = 3, .state = "closing", .out = {.compression_ratio = 1030}, .rtt_seconds = 12.5, .loss = 1}};
  EXPECT_THAT(text_of({{"a:1", snapshot}}),
              EndsWith("CONNECTION           OUT B/s IN B/s QUEUED RATIO CODEC   RTT LOSS  LOOP OR STATE\n"
                       "#1                         0      0      0   0.0     0   1ms   0%  default-10\n"
                       "#2                         0      0      0   0.0     0 250ms 0.4%  handshake\n  " +
                       address +
                       "\n"
                       "#3                         0      0      0  1030     0 12.5s 100%  closing\n"));
  // A row comes with its address or not at all.
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {80, 6}),
              AllOf(HasSubstr("CONNECTION 1/3"), Not(HasSubstr("#2"))));
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {80, 7}), AllOf(HasSubstr("CONNECTION 2/3"), HasSubstr(address)));
}

TEST(TopRendering, SaysTheMainCauseOfEachSlowDrainInWords) {
  Snapshot snapshot;
  for (const DrainCause& cause : std::vector<DrainCause>{{"packets", 19, "move_player", 4, "Steve", 1, 0.3},
                                                         {"save_world", 0, "", 0, "", 1, 0.41},
                                                         {"receive_hooks", 9, "9", 5, "", 1, 0.1},
                                                         {"send_hooks", 9, "text", 4, "Steve", 1, 0.1},
                                                         {"codec", 0, "", 4, "Steve", 1, 0.02}}) {
    snapshot.slow_drains.push_back({.site = "main",
                                    .age_seconds = 2 + static_cast<double>(snapshot.slow_drains.size()),
                                    .seconds = 0.4,
                                    .causes = {cause, {.handler = "lesser"}}});
  }
  snapshot.slow_drains.push_back({.site = "lobby", .age_seconds = 60, .seconds = 0.01});
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {80, 24}),
              EndsWith("SLOW DRAIN               AGO  TOOK SHARE  MAIN CAUSE\n"
                       "main                    2.0s 400ms   75%  move_player from #4 Steve\n"
                       "main                    3.0s 400ms  100%  save_world\n"
                       "main                    4.0s 400ms   25%  receive_hooks: type 9 from #5\n"
                       "main                    5.0s 400ms   25%  send_hooks: text to #4 Steve\n"
                       "main                    6.0s 400ms  5.0%  codec for #4 Steve\n"
                       "lobby                  60.0s  10ms     -  unknown\n"));
  EXPECT_THAT(text_of({{"a:1", snapshot}}),
              AllOf(HasSubstr("SLOW DRAIN 5/6"), Not(HasSubstr("lobby")), Not(HasSubstr("PACKET TYPE"))));
}

TEST(TopRendering, ShowsEndedStallsSlowTicksAndSpansWithTheWorstFirst) {
  Snapshot snapshot;
  snapshot.sites = {
      {.name = "main",
       .spans = {{"flush", 0}, {"sound", 10, 0.01, 0.01, 0.002, 0.01}, {"physics", 10, 0.2, 0.2, 0.09, 0.4}},
       .running_span = "world > physics"}};
  snapshot.ended_stalls = {{.kind = "handler",
                            .where = "main",
                            .what = "on_close",
                            .seconds = 8,
                            .connection = 4,
                            .connection_name = "Steve",
                            .age_seconds = 63}};
  snapshot.slow_ticks = {{.site = "main",
                          .tick = 9,
                          .age_seconds = 1,
                          .seconds = 0.1,
                          .self_seconds = 0.08,
                          .spans = {{"sound", 1, 0.02, 0.02}}},
                         {.site = "main",
                          .tick = 8,
                          .age_seconds = 2,
                          .seconds = 0.1,
                          .spans = {{"physics", 1, 0.09, 0.09}},
                          .causes = {{.handler = "save", .seconds = 0.01}}},
                         {.site = "main",
                          .tick = 7,
                          .age_seconds = 3,
                          .seconds = 7,
                          .spans = {{"drain", 1, 7, 7}},
                          .causes = {{"packets", 19, "craft", 4, "Steve", 1, 7}}}};
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {80, 24}),
              EndsWith("0 ago  world > physics\n"
                       "ENDED STALL              AGO  TOOK  WHERE\n"
                       "main                   63.0s  8.0s  on_close for #4 Steve\n"
                       "SLOW TICK                AGO  TOOK SHARE  MAIN CAUSE\n"
                       "main 7                  3.0s  7.0s  100%  craft from #4 Steve\n"
                       "main 9                  1.0s 100ms   80%  outside of every span\n"
                       "main 8                  2.0s 100ms   90%  physics\n"
                       "SPAN                    BUSY    MEAN LONGEST  SITE\n"
                       "physics                  40%    20ms    90ms  main\n"
                       "sound                   1.0%     1ms     2ms  main\n"));
}

TEST(TopRendering, ShowsTheHeaviestPacketTypesInTheRoomThatTheOtherTablesLeave) {
  Snapshot snapshot;
  snapshot.packet_types = {
      {.type = 1, .name = "login", .in_bytes = 1'000'000},
      {.type = 19, .name = "move_player", .in_bytes_per_second = 500, .handler_seconds = 0.3},
      {.type = 58, .name = "58", .out_bytes_per_second = 120'000}};
  snapshot.connections = {{.id = 1, .state = "closing"}};
  EXPECT_THAT(text_of({{"a:1", snapshot}}, {80, 8}),
              AllOf(HasSubstr("PACKET TYPE 2/3      OUT B/s  IN B/s HANDLER\n"
                              "type 58                 120k       0       0\n"
                              "move_player                0     500   300ms\n"
                              "CONNECTION"),
                    Not(HasSubstr("SLOW DRAIN"))));
}

TEST(InspectRendering, PrintsASlowDrainWithItsDateInFull) {
  Snapshot snapshot;
  snapshot.slow_drains = {
      {.unix_seconds = 1'798'615'248.125, .seconds = 0.3, .causes = {{.handler = "save"}}}};
  EXPECT_THAT(cli::render_fields(snapshot),
              AllOf(HasSubstr("    unix_seconds: 1798615248.125\n    seconds: 0.3\n"),
                    HasSubstr("    causes:\n      - handler: save\n")));
}

TEST(TopRendering, FitsAnyScreenWhateverAServerSays) {
  const std::string hostile = "\x1b]0;x\a\r\n\xC2\x9B" + std::string(500, 'w');
  const std::vector<ServerView> servers{
      {"a:1", crowded(hostile, 1e308)}, {"b:2", crowded("x y", -1e308)}, {"c:3", {}, hostile}, {"d:4"}};
  for (const std::size_t columns : {1U, 7U, 40U, 80U, 200U}) {
    for (std::size_t rows = 1; rows < 60; rows += 3) {
      const auto lines = cli::render_top(servers, {columns, rows});
      ASSERT_LE(lines.size(), rows);
      for (const cli::Line& line : lines) {
        ASSERT_LE(line.text.size(), columns);
        ASSERT_TRUE(std::all_of(line.text.begin(), line.text.end(), [](char c) {
          return c >= ' ' && c <= '~';
        })) << line.text;
      }
    }
  }
  EXPECT_THAT(text_of(servers, {80, 24}),
              AllOf(StartsWith("STALL a:1"), HasSubstr("... and 50 more"), HasSubstr("\nb:2  up"),
                    HasSubstr("\nc:3  down"), HasSubstr("\nd:4  connecting")));
  EXPECT_EQ(cli::render_fields(crowded(hostile, 1)).find_first_of("\x1b\a\r\x9B"), std::string::npos);
}

TEST(TopRendering, CharactersTakeTheColumnsThatATerminalGivesThem) {
  EXPECT_EQ(cli::left_cell("日本語", 6), "日本語");
  EXPECT_EQ(cli::left_cell("日本語", 4), "日~ ");
  EXPECT_EQ(cli::right_cell("Zoë", 4), " Zoë");
  EXPECT_EQ(cli::right_cell("Zoe\u0308", 4), " Zoe\u0308");
  EXPECT_EQ(cli::right_cell("\u20ac5", 3), " \u20ac5");
}

}  // namespace
}  // namespace tickferry::test
