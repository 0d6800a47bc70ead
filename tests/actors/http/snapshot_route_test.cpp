// Which connections /snapshot lists, and how it says that they came.
#include "actors/http/http_rig.hpp"
#include "http/connection_filter.hpp"
#include "http/snapshot_json.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::uint64_t> ids_in(const std::vector<ConnectionSnapshot>& connections) {
  std::vector<std::uint64_t> ids;
  ids.reserve(connections.size());
  for (const ConnectionSnapshot& connection : connections) ids.push_back(connection.id);
  return ids;
}

std::vector<std::uint64_t> kept_by(const detail::http::ConnectionFilter& filter) {
  return ids_in(filter.apply(
      {{.id = 1, .name = "Player-1", .loop = "default-0"},
       {.id = 2, .address = "203.0.113.7:5000"},
       {.id = 10, .name = "player-10", .out = {.wire_bytes_per_second = 5}},
       {.id = 11, .name = "player-11", .in = {.queued_bytes = 7}},
       {.id = 12, .name = "Zoë", .out = {.queued_bytes = 3}, .in = {.wire_bytes_per_second = 3}}}));
}

TEST(ConnectionFilter, KeepsTheHeaviestAndLeavesEqualsInOrder) {
  EXPECT_THAT(kept_by({}), ElementsAre(11, 12, 10, 1, 2));
  EXPECT_THAT(kept_by({.most = 2}), ElementsAre(11, 12));
  EXPECT_THAT(kept_by({.most = 0}), IsEmpty());
}

TEST(ConnectionFilter, PutsAnExactMatchFirstHoweverLight) {
  EXPECT_THAT(kept_by({.most = 2, .text = "PLAYER-1"}), ElementsAre(1, 11));
  EXPECT_THAT(kept_by({.text = "#1"}), ElementsAre(1, 11, 12, 10));
}

TEST(ConnectionFilter, SearchesLoopsAndAddressesAndFoldsOnlyAscii) {
  EXPECT_THAT(kept_by({.text = "Fault-0"}), ElementsAre(1));
  EXPECT_THAT(kept_by({.text = "113.7"}), ElementsAre(2));
  EXPECT_THAT(kept_by({.text = "zOë"}), ElementsAre(12));
  EXPECT_THAT(kept_by({.text = "zoË"}), IsEmpty());
}

Snapshot snapshot_of(const Rig& rig, const std::string& query) {
  return detail::http::snapshot_from_json(rig.inspect(get("/snapshot" + query)).body);
}

TEST(SnapshotRoute, ListsWhatIsAskedForAndCountsAll) {
  const Rig rig;
  for (const char* name : {"a b c", "a b", "other"}) rig.game.open(make_memory_pair().first, {.name = name});
  const auto listed = [&](const std::string& query) {
    const Snapshot snapshot = snapshot_of(rig, query);
    EXPECT_EQ(snapshot.open_connections, 3U) << query;
    return ids_in(snapshot.connections);
  };
  for (const char* all : {"", "?", "?connections=9", "?find="})
    EXPECT_THAT(listed(all), ElementsAre(1, 2, 3));
  EXPECT_THAT(listed("?connections=0"), IsEmpty());
  EXPECT_THAT(listed("?find=A+B"), ElementsAre(2, 1));
  EXPECT_THAT(listed("?connections=1&find=%233"), ElementsAre(3));
}

TEST(SnapshotRoute, ABadParameterIsNamed) {
  const Rig rig;
  for (const std::string count : {"", "-1", "1.5", "ten", "99999999999999999999"})
    expect_refused(rig.inspect(get("/snapshot?connections=" + count)), 400,
                   "connections takes a whole number");
  expect_refused(rig.inspect(get("/snapshot?find=a&find=b")), 400, "find is repeated");
  expect_refused(rig.inspect(get("/snapshot?limit=3")), 400, "not limit");
}

TEST(SnapshotRoute, SaysHowEachConnectionCameAndFindsNoHiddenAddress) {
  const Rig rig;
  const Identity identity = Identity::generate();
  auto [near, far] = make_memory_pair();
  rig.game.open(std::move(near));
  std::vector<std::string> expected{" "};
  for (const auto& [scheme, name] : {std::pair<std::string, std::string>{"enet", "door"}, {"ws", ""}}) {
    const Listener door = rig.game.listen(scheme + "://127.0.0.1:0", {.name = name, .identity = identity});
    rig.game.connect(door.url(), {.server_key = identity.public_key()});
    expected.push_back(scheme + ' ');
    expected.push_back(scheme + ' ' + (name.empty() ? door.url() : name));
    ASSERT_TRUE(eventually([&] {
      rig.game.drain();
      rig.game.flush();
      return rig.runtime.snapshot().connections.size() == expected.size();
    }));
  }
  std::vector<std::string> seen;
  for (const ConnectionSnapshot& each : snapshot_of(rig, "").connections)
    seen.push_back(each.transport + ' ' + each.listener);
  EXPECT_EQ(seen, expected);
  EXPECT_THAT(snapshot_of(rig, "?find=127.0.0.1").connections, IsEmpty());
}

}  // namespace
}  // namespace tickferry::test
