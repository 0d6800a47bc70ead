// Pools and sites from a configuration shape the threads that a runtime really uses.
#include <gtest/gtest.h>

#include <future>

#include "actors/stalls.hpp"

namespace tickferry::monitoring {
namespace {

class ThreadSpy final : public Peer {
 public:
  std::promise<std::string> thread;

  void send(ByteView /*data*/, SendOptions /*options*/) override { thread.set_value(this_thread_name()); }
};

TEST(Topology, AConnectionRunsOnAThreadOfItsPool) {
  const Runtime runtime{Config::parse(R"(network.threads = 1
    pools.bulk.threads = 2
    pools.a_very_long_pool_name.threads = 1
    sites.main.pool = "bulk")")};
  Endpoint& game = runtime.endpoint();
  const auto thread_of = [&](const char* pool) {
    auto spy = std::make_unique<ThreadSpy>();
    auto thread = spy->thread.get_future();
    ConnectionOptions options{.pool = pool};
    options.peers.push_back({std::move(spy)});
    const Connection connection = game.open(std::make_unique<Sink>(), std::move(options));
    connection.activate();
    connection.send(bytes_of("where"));
    game.flush();
    return thread.wait_for(patience) == std::future_status::ready ? thread.get() : "none";
  };
  EXPECT_EQ(thread_of(""), "bulk-0");
  EXPECT_EQ(thread_of("bulk"), "bulk-1");
  EXPECT_EQ(thread_of("default"), "default-0");
  EXPECT_EQ(thread_of("a_very_long_pool_name"), "a_very_long_p-0");
  EXPECT_THROW(thread_of("missing"), std::invalid_argument);

  const Snapshot snapshot = runtime.snapshot();
  EXPECT_EQ(snapshot.loops.size(), 4U);
  EXPECT_EQ(snapshot.connections.at(1).loop, "bulk-1");
  EXPECT_EQ(snapshot.connections.at(1).state, "active");
}

TEST(Topology, EachGameThreadDrainsItsOwnSite) {
  const Runtime runtime{
      Config::parse("network.threads = 1\nsites.main.capacity = 7\nsites.nether.capacity = 9")};
  auto pair = make_memory_pair();
  const auto play = [&](const std::string& site, std::unique_ptr<Transport>& transport, std::string& heard) {
    Endpoint& game = runtime.endpoint(site);
    game.on_packet([&](const Connection& /*from*/, Packet packet) { heard = text_of(packet.bytes()); });
    const Connection connection = game.open(std::move(transport));
    connection.activate();
    connection.send(bytes_of("from " + site));
    game.flush();
    EXPECT_TRUE(eventually([&] { return game.drain(), !heard.empty(); }));
  };
  const auto where = [] { return std::this_thread::get_id(); };
  auto in_main = runtime.endpoint("main").site().post(where);
  auto in_nether = runtime.endpoint("nether").site().post(where);
  std::string main_heard;
  std::string nether_heard;
  std::thread main{[&] { play("main", pair.first, main_heard); }};
  std::thread nether{[&] { play("nether", pair.second, nether_heard); }};
  EXPECT_EQ(in_main.wait().value(), main.get_id());
  EXPECT_EQ(in_nether.wait().value(), nether.get_id());
  main.join();
  nether.join();

  EXPECT_EQ(main_heard, "from nether");
  EXPECT_EQ(nether_heard, "from main");
  const Snapshot snapshot = runtime.snapshot();
  EXPECT_EQ(snapshot.sites.at(0).capacity, 7U);
  EXPECT_EQ(snapshot.sites.at(1).capacity, 9U);
  EXPECT_EQ(snapshot.sites.at(1).drained, 2U);
}

}  // namespace
}  // namespace tickferry::monitoring
