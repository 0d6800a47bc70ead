// tickferry/splice.hpp in the stand-in for Mojang's server.
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <future>

#include "bedrock_plugin/host/server.hpp"
#include "support/eventually.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/splice.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using namespace stand_in;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using BedrockSplice = Splice<NetworkPeer, BatchedNetworkPeer>;
/// It knows nothing of the batching peer but its base. bedrock_host.cpp loads a plugin with such headers.
using SparseSplice = Splice<NetworkPeer, NetworkPeer>;
using Status = NetworkPeer::DataStatus;

enum class Sending { from_worker, from_game_thread, without_threads };

enum class Place { replace, under, around };

struct Way {
  Place place;
  bool sparse;
  Link link;
  bool own_compression;
  Sending sending;
};

class SplicedServer : public testing::TestWithParam<Way>, public Plugin {
 protected:
  SplicedServer() {
    server.plugin = this;
    if (GetParam().sparse) server.deflater = Deflater::libdeflate;
  }

  static bool keeps_batching() { return GetParam().place != Place::replace; }
  static bool is_direct() { return keeps_batching() && GetParam().sending == Sending::from_worker; }

  static Config config() {
    Config config{.network = {.async = GetParam().sending != Sending::without_threads, .threads = 2},
                  .log = {LogLevel::off}};
    config.limits.max_batch = config.limits.handshake_max_batch = Limits::MiB;
    config.limits.max_packets = 50;
    config.limits.packet_rate = 200;
    return config;
  }

  template <class AnySplice>
  Connection put_in(AnySplice& into, NetworkConnection& host) {
    const typename AnySplice::Options options{
        .in_place_of = GetParam().own_compression ? host.compressed_peer : std::weak_ptr<NetworkPeer>{},
        .worker_may_send = GetParam().sending == Sending::from_worker};
    if constexpr (std::is_same_v<AnySplice, BedrockSplice>) {
      if (!keeps_batching()) return into.replace(host.peer, host.batched_peer, options);
    }
    return GetParam().place == Place::under ? into.insert_under(host.batched_peer, options)
                                            : into.insert_around(host.peer, host.batched_peer, options);
  }

  void on_new_connection(NetworkConnection& host) override {
    connection = GetParam().sparse ? put_in(sparse, host) : put_in(splice, host);
  }
  void on_login(NetworkConnection& host) override { sparse.end_login(host.batched_peer); }
  void before_tick() override { game.drain(); }
  void after_tick() override { game.flush(); }
  bool let_go_of(NetworkConnection& host) override {
    std::weak_ptr<NetworkPeer> base = host.batched_peer;
    return GetParam().sparse ? sparse.remove(host.peer, base) : splice.remove(host.peer, host.batched_peer);
  }
  std::size_t spliced_count() { return splice.size() + sparse.size(); }

  template <class Condition>
  [[nodiscard]] bool tick_until(Condition condition) {
    return eventually([&] {
      server.tick();
      for (Client& each : clients) each.listen();
      return condition();
    });
  }

  Client& log_in() {
    Client& client = clients.emplace_back(GetParam().link);
    server.accept(client);
    EXPECT_TRUE(tick_until([&] { return client.logged_in; }));
    server.worker.wait();
    server.tick();
    return client;
  }

  void expect_echo(Client& client, const std::vector<std::string>& packets) {
    client.heard.clear();
    client.say(packets);
    EXPECT_TRUE(tick_until([&] { return client.heard.size() >= packets.size(); }));
    EXPECT_TRUE(client.heard == packets);
  }

  void expect_drop(Cause cause, const std::string& detail) {
    const std::size_t before = server.players.size();
    ASSERT_TRUE(tick_until([&] { return server.players.size() < before && connection.close_reason(); }));
    EXPECT_EQ(connection.close_reason()->cause, cause);
    EXPECT_THAT(connection.close_reason()->detail, HasSubstr(detail));
  }

  /// The host's worker does nothing more until the result is destroyed.
  [[nodiscard]] std::promise<void> hold_host_worker() {
    std::promise<void> gate;
    server.worker.post([opened = gate.get_future().share()] { opened.wait(); });
    return gate;
  }

  /// Whether a packet had reached the socket when the callback of the flush behind it ran.
  bool has_left_at_callback(Client& client) {
    const auto found = std::make_shared<std::atomic<int>>(-1);
    client.heard.clear();
    player().send("goodbye");
    player().connection.peer->flush([found, socket = client.in] {
      const std::lock_guard lock{socket->mutex};
      EXPECT_EQ(found->exchange(socket->messages.empty() ? 0 : 1), -1) << "it ran twice";
    });
    EXPECT_TRUE(eventually([&] { return server.tick(), *found != -1; }));
    EXPECT_TRUE(tick_until([&] { return !client.heard.empty(); }));
    EXPECT_THAT(client.heard, ElementsAre("goodbye"));
    return *found == 1;
  }

  End& player() { return server.players.back(); }

  // A task of the host's may hold the last pointer to its chain, as it may with no splice.
  void TearDown() override {
    std::thread::id host_thread = game_thread;
    if (keeps_batching()) server.worker.post([&] { host_thread = std::this_thread::get_id(); });
    server.worker.wait();
    server.players.clear();
    EXPECT_EQ(spliced_count(), 0U);
    EXPECT_TRUE(tick_until([&] { return runtime.snapshot().connections.empty(); }));
    for (const Client& client : clients)
      EXPECT_THAT(client.in->closer.load(), testing::AnyOf(game_thread, host_thread)) << "of the transport";
  }

  const std::thread::id game_thread = std::this_thread::get_id();
  ManualClock clock;
  Runtime runtime{config(), {.clock = &clock}};
  Endpoint& game = runtime.endpoint();
  BedrockSplice splice{game};
  SparseSplice sparse{game};
  Connection connection;  // the newest
  Server server;
  std::list<Client> clients;
};

TEST_P(SplicedServer, PacketsOfEverySizeCrossAndTheCodecLeavesTheGameThread) {
  Client& client = log_in();
  auto& compression = static_cast<CompressedNetworkPeer&>(*player().connection.compressed_peer.lock());
  compression.last_sender = std::thread::id{};
  std::string numbers;
  for (unsigned number = 1; numbers.size() < 100'000; number *= 48271) numbers += std::to_string(number);
  expect_echo(client, {"a", std::string(5000, 'b'), numbers, "c"});

  const std::thread::id compressor = compression.last_sender;
  EXPECT_EQ(compressor == std::thread::id{}, GetParam().own_compression);
  EXPECT_EQ(compressor == game_thread, !GetParam().own_compression && !runtime.config().network.async);
  EXPECT_EQ(client.in->writer == game_thread, GetParam().sending != Sending::from_worker);
  server.worker.wait();
  const Snapshot all = runtime.snapshot();
  const ConnectionSnapshot& seen = all.connections.at(0);
  EXPECT_EQ(seen.out.packets, 7U);
  EXPECT_EQ(all.out.packets, 7U);
  EXPECT_EQ(all.out.wire_bytes, seen.out.wire_bytes);
  EXPECT_EQ(seen.state, "active");
  EXPECT_EQ(seen.in.packets, 7U);
  EXPECT_EQ(seen.in.queued_bytes, 0U);
  EXPECT_GT(seen.in.compression_ratio, 1.5);
  EXPECT_GT(seen.out.compression_ratio, 1.5);
}

TEST_P(SplicedServer, APacketReachesTheGameInTheSameTickAndWithTheSameTimeAsUnspliced) {
  Client& spliced = log_in();
  server.plugin = nullptr;
  Client& plain = log_in();
  server.plugin = this;
  for (int round = 0; round < 20; ++round) {
    for (const Client* client : {&spliced, &plain}) client->say({"move", std::string(400, 'x')});
    const auto sent_at = spliced.out->messages.back().time;
    for (int tick = 0; tick < 2; ++tick) {
      server.tick();
      ASSERT_EQ(server.players.front().heard, server.players.back().heard);
    }
    ASSERT_EQ(server.players.front().heard.size(), 2U * static_cast<unsigned>(round + 1));
    EXPECT_EQ(*server.players.front().arrival, sent_at);
  }
}

TEST_P(SplicedServer, TheTransportAnswersThroughTheFloorAndStaysLast) {
  const Client& client = log_in();
  const bool raknet = GetParam().link == Link::raknet;
  NetworkPeer& top = *player().connection.peer;
  EXPECT_EQ(top.getNetworkStatus().frames_received, 3U);
  EXPECT_EQ(top.isLocal(), raknet);
  EXPECT_EQ(top.isLan(), !raknet);
  EXPECT_TRUE(top.isEncrypted());
  const auto* transport = dynamic_cast<TransportPeer*>(&top.last());
  ASSERT_NE(transport, nullptr);
  EXPECT_EQ(transport->out, client.in);

  server.accept(clients.emplace_back(GetParam().link));
  EXPECT_EQ(player().connection.peer->isEncrypted(), !raknet) << "before any key";
}

TEST_P(SplicedServer, HooksPatchAndCancelOnTheGameThread) {
  Client& client = log_in();
  const auto hook = [&](const std::string& direction) {
    return [&, direction](const Connection& other, PacketEvent& event) {
      EXPECT_EQ(std::this_thread::get_id(), game_thread);
      EXPECT_EQ(other, connection);
      const std::string_view body = text_of(event.bytes()).substr(2);
      if (body == "cancel " + direction) event.cancel();
      if (body == "patch " + direction) event.replace(Bytes(200, 'p'));
    };
  };
  game.add_receive_hook_for({193}, hook("in"));
  game.add_send_hook_for({193}, hook("out"));
  const std::string id = "\xc1\x01";
  const std::string patched(200, 'p');
  client.say({id + "cancel in"});
  client.say({id + "patch in", id + "cancel in", id + "cancel out", id + "patch out", "\xc1\x02patch in"});
  ASSERT_TRUE(tick_until([&] { return client.heard.size() == 3; }));
  EXPECT_THAT(player().heard, ElementsAre(patched, id + "cancel out", id + "patch out", "\xc1\x02patch in"));
  EXPECT_THAT(client.heard, ElementsAre(patched, patched, "\xc1\x02patch in"));
}

TEST_P(SplicedServer, BatchesKeepTheirOrderWhileTheHostsOwnWorkerIsBehind) {
  Client& client = clients.emplace_back(GetParam().link);
  server.accept(client);
  std::size_t hooked = 0;
  game.add_send_hook(
      [&](const Connection&, PacketEvent&) { hooked += std::this_thread::get_id() == game_thread; });
  {
    const auto held = hold_host_worker();
    ASSERT_TRUE(tick_until([&] { return player().logged_in; }));
    for (const char* packet : {"one", "two"}) {
      player().send(packet);
      server.tick();
    }
    if (keeps_batching()) {
      EXPECT_FALSE(let_go_of(player().connection));
    }
  }
  ASSERT_TRUE(tick_until([&] { return client.heard.size() == 2; }));
  EXPECT_THAT(client.heard, ElementsAre("one", "two"));
  EXPECT_EQ(hooked, 5U);
}

TEST_P(SplicedServer, APlayerMayBeDroppedWhileTheHostsWorkerHoldsItsChain) {
  server.accept(clients.emplace_back(GetParam().link));
  const auto held = hold_host_worker();
  ASSERT_TRUE(tick_until([&] { return player().logged_in; }));
  server.players.clear();
  EXPECT_EQ(spliced_count(), keeps_batching() ? 1U : 0U);
}

TEST_P(SplicedServer, ADroppedPlayerGetsItsLastPacketAndNoCallbackOutlivesIt) {
  Client& client = log_in();
  const auto alive = std::make_shared<bool>(true);
  player().send("last");
  player().connection.peer->flush([alive] { EXPECT_TRUE(*alive); });
  server.worker.wait();
  server.players.clear();
  *alive = false;
  ASSERT_TRUE(tick_until([&] { return client.in->closer == game_thread; }));
  client.listen();
  EXPECT_THAT(client.heard, ElementsAre("last"));
}

TEST_P(SplicedServer, AFlushCallbackRunsOnceItsBytesHaveLeft) {
  if (keeps_batching() && !is_direct()) GTEST_SKIP() << "the transport is called in the next drain";
  Client& client = log_in();
  for (int round = 0; round < 20; ++round) ASSERT_TRUE(has_left_at_callback(client));

  int hooked = 0;
  const HookId hook = game.add_send_hook([&](const Connection&, PacketEvent&) { ++hooked; });
  const bool left = has_left_at_callback(client);
  EXPECT_TRUE(left || GetParam().place == Place::under) << "only there do hooks need a detour";
  EXPECT_EQ(hooked, 1);

  game.remove_hook(hook);
  ASSERT_TRUE(tick_until([&] { return has_left_at_callback(client); }));
  for (int round = 0; round < 20; ++round) ASSERT_TRUE(has_left_at_callback(client));
  EXPECT_NE(client.in->writer == game_thread, GetParam().sending == Sending::from_worker);
}

TEST_P(SplicedServer, AFlushCallbackRunsWhereItWouldWithNoSplice) {
  if (keeps_batching() && !is_direct()) GTEST_SKIP() << "the splice may have stopped the host's worker";
  log_in();
  std::atomic<std::thread::id> caller{};
  player().connection.peer->flush([&] { caller = std::this_thread::get_id(); });
  ASSERT_TRUE(tick_until([&] { return caller != std::thread::id{}; }));
  EXPECT_EQ(caller == game_thread, !keeps_batching());
}

TEST_P(SplicedServer, TheHostsPacketsAndThePluginsKeepTheirOrderWhileHooksComeAndGo) {
  Client& client = log_in();
  std::optional<HookId> hook;
  std::array<std::vector<std::string>, 2> sent;
  for (int tick = 0; tick < 300; ++tick) {
    if (tick % 50 == 20) hook = game.add_send_hook([](const Connection&, PacketEvent&) {});
    if (tick % 50 == 30) game.remove_hook(*hook);
    const std::string body = std::to_string(tick) + std::string(static_cast<std::size_t>(tick) * 10, 'x');
    player().send(sent[0].emplace_back('h' + body));
    if (tick % 7 < 3) connection.send(bytes_of(sent[1].emplace_back('p' + body)));
    server.tick();
    if (tick % 10 == 5) server.worker.wait();
  }
  ASSERT_TRUE(tick_until([&] { return client.heard.size() >= sent[0].size() + sent[1].size(); }));
  std::array<std::vector<std::string>, 2> heard;
  for (const std::string& packet : client.heard) heard.at(packet[0] == 'h' ? 0 : 1).push_back(packet);
  EXPECT_TRUE(heard == sent);
}

TEST_P(SplicedServer, TheHostsWorkerIsStoppedOnlyWhileSendHooksNeedADetour) {
  if (!is_direct()) GTEST_SKIP() << "the host's worker does not send";
  log_in();
  const auto batching = player().connection.batched_peer.lock();
  EXPECT_TRUE(batching->isAsyncEnabled());
  const HookId hook = game.add_send_hook([](const Connection&, PacketEvent&) {});
  server.tick();
  EXPECT_EQ(batching->isAsyncEnabled(), GetParam().sparse || GetParam().place == Place::around);
  game.remove_hook(hook);
  EXPECT_TRUE(tick_until([&] { return batching->isAsyncEnabled(); }));
}

TEST_P(SplicedServer, ASendHookThatThrowsLeavesNoGap) {
  Client& client = log_in();
  game.add_send_hook_for({'!'}, [](const Connection&, PacketEvent&) { throw std::runtime_error{"bug"}; });
  for (const char* packet : {"before", "!", "after the gap"}) player().send(packet);
  player().connection.peer->flush({});
  expect_drop(Cause::handler_error, "bug");
  server.worker.wait();
  client.listen();
  EXPECT_THAT(client.heard, ElementsAre("before"));
}

TEST_P(SplicedServer, WhatTheHostsWorkerHoldsIsSentAfterThePluginHasClosedTheConnection) {
  if (!is_direct()) GTEST_SKIP() << "the host's worker does not send";
  Client& client = log_in();
  {
    const auto held = hold_host_worker();
    player().send("kicked");
    player().connection.peer->flush({});
    connection.close();
    ASSERT_TRUE(tick_until([&] { return runtime.snapshot().connections.empty(); }));
  }
  server.worker.wait();
  client.listen();
  EXPECT_THAT(client.heard, ElementsAre("kicked"));
}

TEST_P(SplicedServer, ThePluginsLastPacketIsSentThoughTheHostsWorkerDestroysTheChain) {
  if (!is_direct()) GTEST_SKIP() << "the host's worker does not hold the chain";
  Client& client = log_in();
  {
    const auto held = hold_host_worker();
    player().connection.peer->flush([] {});
    connection.send(bytes_of("last"));
    server.players.clear();
  }
  server.worker.wait();
  ASSERT_TRUE(tick_until([&] { return connection.close_reason().has_value(); }));
  EXPECT_EQ(connection.close_reason()->cause, Cause::local_close);
  EXPECT_THAT(client.heard, ElementsAre("last"));
}

TEST_P(SplicedServer, TheWalkToTheTransportIsNoLongerThanUnspliced) {
  if (!keeps_batching()) GTEST_SKIP() << "the batching peer is who walks";
  const auto steps = [&] {
    int count = 0;
    for (std::shared_ptr<NetworkPeer> peer = player().connection.batched_peer.lock(); peer; ++count)
      peer = detail::HostAccess<NetworkPeer>::below(*peer);
    return count;
  };
  log_in();
  const int with_splice = steps();
  ASSERT_TRUE(eventually([&] { return let_go_of(player().connection); }));
  EXPECT_EQ(steps(), 4);
  EXPECT_LE(with_splice, 4);
}

TEST_P(SplicedServer, AFaultBreaksOnlyItsConnectionAndNamesItsCause) {
  Client& bystander = log_in();

  log_in().say(std::vector<std::string>(51, "x"));
  expect_drop(Cause::too_many_packets, "limits.max_packets = 50");
  log_in().say({std::string(Limits::MiB, 'x')});
  expect_drop(Cause::too_large, "limits.max_batch");
  const Client& flooder = log_in();
  for (int batch = 0; batch < 21; ++batch) flooder.say(std::vector<std::string>(50, "x"));
  expect_drop(Cause::rate_limited, "limits.packet_rate = 200");
  log_in().out->push(std::string{GetParam().link == Link::raknet ? '\xfe' : '\0'} + "not under the codec");
  expect_drop(Cause::local_close, "");

  for (const auto& [packet, cause] : {std::pair{std::string(Limits::MiB, 'x'), Cause::too_large},
                                      std::pair{std::string{}, Cause::empty_packet}}) {
    Client& client = log_in();
    for (const std::string& each : {std::string{"before"}, packet, std::string{"after the gap"}})
      player().send(each);
    expect_drop(cause, "the host sent");
    client.listen();
    EXPECT_THAT(client.heard, ElementsAre("before"));
  }

  const Client& victim = log_in();
  const HookId hook =
      game.add_receive_hook([](const Connection&, PacketEvent&) { throw std::runtime_error{"bug"}; });
  victim.say({"x"});
  expect_drop(Cause::handler_error, "bug");
  game.remove_hook(hook);
  expect_echo(bystander, {"still here"});
}

TEST_P(SplicedServer, RemovingItInMidPlayLosesNothingAndLeavesTheHostsOwnChain) {
  Client& client = log_in();
  const std::vector<std::string> packets{"one", std::string(3000, 't'), "three"};
  std::atomic<int> flushes = 0;
  player().send(packets[0]);
  player().connection.peer->flush([&] { ++flushes; });
  player().send(packets[1]);
  ASSERT_TRUE(eventually([&] { return server.release_plugin(); }));
  EXPECT_EQ(spliced_count(), 0U);
  EXPECT_EQ(flushes, 1);
  const auto batching = player().connection.batched_peer.lock();
  const NetworkPeer& top = *player().connection.peer;
  EXPECT_EQ(batching.get(), &top);
  EXPECT_EQ(typeid(top), typeid(BatchedNetworkPeer));
  EXPECT_TRUE(batching->isAsyncEnabled());

  player().send(packets[2]);
  ASSERT_TRUE(tick_until([&] { return client.heard.size() == 3; }));
  EXPECT_TRUE(client.heard == packets);
  expect_echo(client, packets);
  server.plugin = this;
  server.tick();
  EXPECT_EQ(flushes, 1);
}

TEST_P(SplicedServer, ItCanBeRemovedDuringALoginButNotFromAHalfReadBatchOrInsideAHook) {
  Client& joining = clients.emplace_back(GetParam().link);
  server.accept(joining);
  server.tick();
  EXPECT_TRUE(let_go_of(player().connection));
  ASSERT_TRUE(tick_until([&] { return joining.logged_in; }));

  log_in().say({"one", "two"});
  NetworkConnection& host = player().connection;
  host.peer->update();
  const HookId hook = game.add_receive_hook(
      [&](const Connection&, PacketEvent&) { EXPECT_THROW(let_go_of(host), std::logic_error); });
  std::string packet;
  ASSERT_EQ(host.peer->receivePacket(packet, {}), Status::HasData);
  game.remove_hook(hook);
  EXPECT_EQ(let_go_of(host), keeps_batching()) << "there, the rest is with the host already";
  ASSERT_EQ(host.peer->receivePacket(packet, {}), Status::HasData);
  EXPECT_EQ(packet, "two");
  EXPECT_TRUE(let_go_of(host));
}

std::vector<Way> all_ways() {
  std::vector<Way> ways;
  for (const Place place : {Place::replace, Place::under}) {
    ways.push_back({place, false, Link::raknet, false, Sending::from_worker});
    ways.push_back({place, false, Link::raknet, true, Sending::from_worker});
    ways.push_back({place, false, Link::nethernet, true, Sending::from_game_thread});
    ways.push_back({place, false, Link::nethernet, false, Sending::from_worker});
    ways.push_back({place, false, Link::raknet, false, Sending::without_threads});
  }
  for (const Place place : {Place::under, Place::around}) {
    ways.push_back({place, true, Link::raknet, true, Sending::from_worker});
    ways.push_back({place, true, Link::nethernet, false, Sending::from_worker});
  }
  ways.push_back({Place::under, true, Link::raknet, true, Sending::from_game_thread});
  ways.push_back({Place::around, false, Link::nethernet, true, Sending::from_worker});
  return ways;
}

std::string name_of(const testing::TestParamInfo<Way>& instance) {
  const Way& way = instance.param;
  return std::string{way.sparse ? "Sparse" : ""} +
         std::array{"Replace", "Under", "Around"}.at(static_cast<std::size_t>(way.place)) +
         (way.link == Link::raknet ? "RakNet" : "NetherNet") +
         (way.own_compression ? "OurCodec" : "HostCodec") +
         std::array{"", "GameThreadSends", "Inline"}.at(static_cast<std::size_t>(way.sending));
}

INSTANTIATE_TEST_SUITE_P(, SplicedServer, testing::ValuesIn(all_ways()), name_of);

TEST(SpliceArguments, WhatDoesNotFitIsRefusedAndTheChainIsAsBefore) {
  Runtime runtime{{.network = {.async = false}}};
  BedrockSplice splice{runtime.endpoint()};
  Server server;
  Client client{Link::raknet};
  NetworkConnection& host = server.accept(client).connection;
  const auto refused = [&](const BedrockSplice::Options& options, const std::string& why) {
    EXPECT_THAT([&] { splice.replace(host.peer, host.batched_peer, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(why)));
    EXPECT_THAT([&] { splice.insert_around(host.peer, host.batched_peer, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(why)));
    EXPECT_THAT([&] { splice.insert_under(host.batched_peer, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(why)));
  };
  refused({.pool = "nowhere"}, "no pool");
  refused({.in_place_of = client.connection.compressed_peer}, "not in the connection's chain");
  refused({.in_place_of = host.compressed_peer, .compression = {.algorithm = Compression::lz4}}, "lz4");
  refused({.in_place_of = host.compressed_peer, .compression = {.algorithm = Compression::off}},
          "cannot be off");
  refused({.in_place_of = std::shared_ptr<void>{host.peer, &host.peer->last()}}, "names the transport");
  EXPECT_THAT([&] { splice.insert_around(host.peer, host.batched_peer, {.worker_may_send = false}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("worker_may_send")));
  EXPECT_FALSE(splice.end_login(host.batched_peer));
  splice.insert_under(host.batched_peer);
  refused({}, "spliced already");
  EXPECT_TRUE(splice.remove(host.peer, host.batched_peer));
  ASSERT_TRUE(eventually([&] { return server.tick(), client.listen(), client.logged_in; }));
  refused({}, "has logged in");
  EXPECT_EQ(splice.size(), 0U);
}

TEST(SpliceArguments, APeerThatOutlivesItsRuntimeIsBroken) {
  for (const bool under : {false, true}) {
    Server server;
    const Client client{Link::nethernet};
    End& player = server.accept(client);
    {
      const Runtime runtime;
      BedrockSplice splice{runtime.endpoint()};
      NetworkConnection& host = player.connection;
      under ? splice.insert_under(host.batched_peer) : splice.replace(host.peer, host.batched_peer);
    }
    player.send("into the void");
    player.connection.peer->update();
    server.tick();
    EXPECT_THAT(server.players, IsEmpty());
  }
}

TEST(SpliceArguments, TheRuntimeMayGoWhileTheHostsWorkerSends) {
  Server server;
  Client client{Link::raknet};
  End& player = server.accept(client);
  {
    const Runtime runtime;
    BedrockSplice splice{runtime.endpoint()};
    splice.insert_under(player.connection.batched_peer, {.in_place_of = player.connection.compressed_peer});
    ASSERT_TRUE(eventually([&] { return server.tick(), client.listen(), client.logged_in; }));
    for (int batch = 0; batch < 500; ++batch) {
      player.send(std::string(20'000, 'x') + std::to_string(batch));
      player.connection.peer->update();
    }
  }
  server.worker.wait();
  client.listen();
  EXPECT_EQ(client.heard.size(), 500U);
}

// The Itanium ABI keeps a virtual function's offset in its pointer, behind the destructor's two slots.
TEST(StandInServer, HasTheVirtualFunctionsOfMojangsInTheirOrder) {
  struct Open : NetworkPeer {
    using NetworkPeer::_receivePacket;
  };
  const auto slot = [](auto function) {
    return std::bit_cast<std::array<std::size_t, 2>>(function)[0] / sizeof(void*) - 1;
  };
  EXPECT_THAT(
      (std::array{slot(&NetworkPeer::sendPacket), slot(&NetworkPeer::getNetworkStatus),
                  slot(&NetworkPeer::update), slot(&NetworkPeer::flush), slot(&NetworkPeer::isLocal),
                  slot(&NetworkPeer::isEncrypted), slot(&NetworkPeer::isLan), slot(&Open::_receivePacket)}),
      ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_EQ(sizeof(NetworkPeer::NetworkStatus), 72U);
  EXPECT_EQ(sizeof(NetworkPeer), sizeof(void*) + sizeof(std::shared_ptr<NetworkPeer>));
}

}  // namespace
}  // namespace tickferry::test
