// What a plugin takes with it, and what its last packets need.
#include <future>

#include "c/game.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class COwnedHandlers : public testing::Test {
 protected:
  COwnedHandlers() {
    tickferry_site* site = nullptr;
    tickferry_runtime_site(runtime.get(), "main", &site);
    tickferry_owner_create(site, &owner);
  }
  ~COwnedHandlers() override { tickferry_owner_destroy(owner); }

  /// Gives the five results.
  std::vector<tickferry_result> set_all(tickferry_owner* by) {
    using Handle = tickferry_connection*;
    const auto on_open = [](void* context, Handle) { return Counted::job(context, nullptr); };
    const auto on_packet = [](void* context, Handle, const std::uint8_t*, std::size_t) {
      return Counted::job(context, nullptr);
    };
    const auto on_close = [](void* context, Handle, const char*, const char*) {
      Counted::job(context, nullptr);
    };
    const auto on_writable = [](void* context, Handle) { Counted::job(context, nullptr); };
    const auto on_receipt = [](void* context, Handle, std::uint64_t, std::int32_t) {
      Counted::job(context, nullptr);
    };
    return {tickferry_endpoint_on_open_owned(game.endpoint, by, on_open, &plugin, Counted::free),
            tickferry_endpoint_on_packet_owned(game.endpoint, by, on_packet, &plugin, Counted::free),
            tickferry_endpoint_on_close_owned(game.endpoint, by, on_close, &plugin, Counted::free),
            tickferry_endpoint_on_writable_owned(game.endpoint, by, on_writable, &plugin, Counted::free),
            tickferry_endpoint_on_receipt_owned(game.endpoint, by, on_receipt, &plugin, Counted::free)};
  }
  tickferry_connection* dial() {
    auto options = sized<tickferry_connect_options>();
    options.format = "raw";
    tickferry_listener* door = nullptr;
    tickferry_runtime_listener(runtime.get(), "door", &door);
    const std::string url = "enet://127.0.0.1:" + std::to_string(tickferry_listener_port(door));
    tickferry_listener_release(door);
    tickferry_connection* client = nullptr;
    tickferry_endpoint_connect(game.endpoint, url.c_str(), &options, &client);
    return client;
  }

  Counted plugin;
  OwnedRuntime runtime =
      runtime_from("network.threads = 1\nlisteners.door = {url = 'enet://127.0.0.1:0', format = 'raw'}");
  Game game{runtime};
  tickferry_owner* owner = nullptr;
};

TEST_F(COwnedHandlers, GoWithTheirOwnerWhileHandlesStillComeAndGo) {
  EXPECT_THAT(set_all(owner), testing::Each(TICKFERRY_OK));
  tickferry_connection* const early = dial();
  EXPECT_EQ(say(early, "heard"), TICKFERRY_SEND_QUEUED);
  EXPECT_TRUE(game.tick_until([&] { return plugin.runs == 2; }));
  tickferry_connection_close(early, nullptr, 0);
  EXPECT_TRUE(game.tick_until([&] { return plugin.runs == 4; }));

  EXPECT_EQ(std::async(std::launch::async, tickferry_owner_revoke, owner).get(), 1);
  EXPECT_EQ(plugin.freed, 5);
  const auto [server, client] = game.pair();
  EXPECT_EQ(tickferry_connection_send_tracked(client, 1, "waits", 5, nullptr), TICKFERRY_SEND_QUEUED);
  game.tick();
  game.tick();
  const std::uint8_t* packet = nullptr;
  std::size_t size = 0;
  EXPECT_EQ(tickferry_connection_receive(server, &packet, &size), 1);
  tickferry_connection_close(client, nullptr, 0);
  EXPECT_TRUE(game.tick_until(
      [gone = client] { return tickferry_connection_is_open(gone) == TICKFERRY_STALE_HANDLE; }));

  tickferry_connection* const late = dial();
  const auto echo = [](void* context, tickferry_connection* from, const std::uint8_t*, std::size_t) {
    return from == context ? tickferry_connection_abort(from, nullptr) : say(from, "echo");
  };
  tickferry_endpoint_on_packet(game.endpoint, echo, late, nullptr);
  EXPECT_EQ(say(late, "hello"), TICKFERRY_SEND_QUEUED);
  EXPECT_TRUE(game.tick_until([&] { return tickferry_connection_is_open(late) != 1; }));
  runtime.reset();
  EXPECT_EQ(plugin.runs, 4);
  EXPECT_EQ(plugin.freed, 5);
}

TEST_F(COwnedHandlers, NeedALiveOwnerOfTheirSiteOrElseChangeNothing) {
  tickferry_site* other_site = nullptr;
  tickferry_owner* stranger = nullptr;
  tickferry_site_create(nullptr, &other_site);
  tickferry_owner_create(other_site, &stranger);
  EXPECT_THAT(set_all(stranger), testing::Each(TICKFERRY_INVALID_ARGUMENT));
  EXPECT_EQ(tickferry_owner_revoke(owner), 1);
  EXPECT_THAT(set_all(owner), testing::Each(TICKFERRY_INVALID_STATE));
  EXPECT_EQ(plugin.freed, 10);

  const auto [server, client] = game.pair();
  EXPECT_EQ(say(client, "still heard"), TICKFERRY_SEND_QUEUED);
  tickferry_connection_close(client, nullptr, 0);
  EXPECT_THAT(game.hear(server, 2), ElementsAre("still heard", StartsWith("remote_close")));
  tickferry_owner_destroy(stranger);
  tickferry_site_destroy(other_site);
}

class CLastSends : public testing::Test {
 protected:
  CLastSends() { raw.format = "raw"; }

  /// Activated, over a transport that only the game thread may call.
  tickferry_connection* open_wire() {
    auto callbacks = sized<tickferry_transport_callbacks>();
    callbacks.context = this;
    callbacks.send = [](void* context, const std::uint8_t* frame, std::size_t size, std::int32_t) {
      auto& self = *static_cast<CLastSends*>(context);
      if (self.in_send) self.in_send();
      if (self.takes) self.wire.push_back(text_of(frame, size));
      return self.takes ? 1 : 0;
    };
    callbacks.close = [](void* context) {
      return static_cast<CLastSends*>(context)->wire.emplace_back("closed"), 0;
    };
    tickferry_transport* transport = nullptr;
    tickferry_transport_create(&callbacks, &transport);
    tickferry_connection* const connection = game.open(transport, &raw);
    tickferry_connection_activate(connection);
    return connection;
  }

  Texts wire;
  bool takes = true;
  std::function<void()> in_send;
  tickferry_connection_options raw = sized<tickferry_connection_options>();
  OwnedRuntime runtime = runtime_from("network.threads = 1\nlimits.close_timeout = '100ms'");
  Game game{runtime};
};

TEST_F(CLastSends, AReleaseServesATransportOfTheGameThread) {
  EXPECT_EQ(say(open_wire(), "bye"), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(tickferry_endpoint_release(game.endpoint), TICKFERRY_OK);
  EXPECT_THAT(wire, ElementsAre("bye", "closed"));
}

TEST_F(CLastSends, ARuntimesEndFinishesAHandshakeThatNeedsItsThread) {
  tickferry_identity* identity = nullptr;
  tickferry_public_key key{};
  tickferry_identity_generate(&identity);
  tickferry_identity_public_key(identity, &key);
  auto serving = sized<tickferry_connection_options>();
  auto calling = serving;
  serving.identity = identity;
  calling.server_key = &key;
  tickferry_transport* ours = nullptr;
  tickferry_transport* theirs = nullptr;
  tickferry_transport_create_pair(&ours, &theirs);
  tickferry_connection* const server = game.open(ours, &serving);
  game.tick();

  OwnedRuntime without_loops = runtime_from("network.async = false");
  const Game client{without_loops};
  EXPECT_EQ(say(client.open(theirs, &calling), "early"), TICKFERRY_SEND_QUEUED);
  without_loops.reset();
  EXPECT_THAT(game.hear(server, 2), ElementsAre("early", StartsWith("remote_close")));
  tickferry_identity_destroy(identity);
}

TEST_F(CLastSends, FinishingSaysWhetherAllWasTakenAndIsNotForATransport) {
  std::vector<tickferry_result> inside;
  in_send = [&] {
    inside = {tickferry_endpoint_finish_sending(game.endpoint, 0), tickferry_endpoint_release(game.endpoint)};
  };
  tickferry_connection* const connection = open_wire();
  EXPECT_EQ(say(connection, "taken"), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(tickferry_endpoint_finish_sending(game.endpoint, minute), 1);
  EXPECT_THAT(wire, ElementsAre("taken"));
  EXPECT_THAT(inside, ElementsAre(TICKFERRY_INVALID_STATE, TICKFERRY_INVALID_STATE));

  takes = false;
  EXPECT_EQ(say(connection, "refused"), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(tickferry_endpoint_finish_sending(game.endpoint, 1'000'000), 0);
  EXPECT_EQ(tickferry_connection_is_open(connection), 1);
  in_send = nullptr;
}

TEST_F(CLastSends, AnEnetHostTakesThemBeforeItEnds) {
  tickferry_enet* server_host = nullptr;
  tickferry_enet* client_host = nullptr;
  tickferry_transport* transport = nullptr;
  tickferry_enet_create("127.0.0.1", 0, nullptr, &server_host);
  tickferry_enet_create("127.0.0.1", 0, nullptr, &client_host);
  tickferry_enet_connect(client_host, "127.0.0.1",
                         static_cast<std::uint16_t>(tickferry_enet_port(server_host)), &transport);
  tickferry_connection* const client = game.open(transport, &raw);
  tickferry_connection_activate(client);
  EXPECT_TRUE(eventually([&] { return tickferry_enet_accept(server_host, &transport) == 1; }));
  tickferry_connection* const server = game.open(transport, &raw);

  EXPECT_EQ(say(client, "never flushed"), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(std::async(std::launch::async, tickferry_enet_flush, client_host).get(), 0);
  EXPECT_EQ(tickferry_enet_destroy(client_host), TICKFERRY_OK);
  EXPECT_THAT(game.hear(server, 2), ElementsAre("never flushed", StartsWith("remote_close")));
  EXPECT_EQ(tickferry_enet_flush(server_host), 1);
  tickferry_enet_destroy(server_host);
}

}  // namespace
}  // namespace tickferry::test
