#include "c/game.hpp"

namespace tickferry::test {
namespace {

class CListeners : public testing::Test {
 protected:
  CListeners() {
    listening.format = dialling.format = "raw";
    EXPECT_EQ(tickferry_runtime_listener(runtime.get(), "players", &door), TICKFERRY_OK);
  }
  ~CListeners() override { tickferry_listener_release(door); }

  tickferry_connection* dial(tickferry_listener* listener) {
    const std::string url = "enet://localhost:" + std::to_string(tickferry_listener_port(listener));
    tickferry_connection* connection = nullptr;
    EXPECT_EQ(tickferry_endpoint_connect(game.endpoint, url.c_str(), &dialling, &connection), TICKFERRY_OK)
        << tickferry_error_message();
    say(connection, "hello");
    return connection;
  }
  void on_open(tickferry_result result) {
    open_result = result;
    const auto handler = [](void* context, tickferry_connection* connection) {
      auto& self = *static_cast<CListeners*>(context);
      self.opened = connection;
      return self.open_result;
    };
    tickferry_endpoint_on_open(game.endpoint, handler, this, nullptr);
  }
  Texts newcomer_hears() {
    EXPECT_TRUE(game.tick_until([&] { return opened != nullptr; }));
    return game.hear(std::exchange(opened, nullptr));
  }

  Counted filter;
  OwnedRuntime runtime = runtime_from(R"(network.threads = 1
    sites = {main = {}, nobodys = {}}
    listeners.players = {url = "enet://127.0.0.1:0", format = "raw"}
    listeners.other = {url = "enet://127.0.0.1:0", format = "raw", site = "nobodys"})");
  Game game{runtime};
  tickferry_listener* door = nullptr;
  tickferry_listen_options listening = sized<tickferry_listen_options>();
  tickferry_connect_options dialling = sized<tickferry_connect_options>();
  tickferry_connection* opened = nullptr;
  tickferry_result open_result = TICKFERRY_OK;
};

TEST_F(CListeners, WebRtcsOptionsReachTheLibrary) {
  tickferry_listen_options options{};
  options.size = sizeof options;
  options.format = "raw";
  options.advertise = "127.0.0.1";
  EXPECT_LT(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &options, nullptr), 0);
  EXPECT_THAT(tickferry_error_message(), testing::StartsWith("advertise: "));
  options.offline = 1;
  EXPECT_LT(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &options, nullptr), 0);
  EXPECT_THAT(tickferry_error_message(), testing::StartsWith("offline: "));
}

TEST_F(CListeners, AConfiguredOneNeedsNoOpenHandlerAndCanStopAndStart) {
  tickferry_listener_stop_accepting(door);
  EXPECT_THAT(game.hear(dial(door)).at(0), testing::HasSubstr("not accepting"));
  tickferry_listener_start_accepting(door);
  game.before_packet = [&](tickferry_connection* from) { opened = from; };
  dial(door);
  EXPECT_EQ(newcomer_hears(), Texts{"hello"});
}

TEST_F(CListeners, OneKeyAtEachEndMakesItSecure) {
  tickferry_public_key key{};
  listening.format = dialling.format = nullptr;
  EXPECT_TRUE(fails(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "in the clear"));
  tickferry_identity_generate(&listening.identity);
  tickferry_identity_public_key(listening.identity, &key);
  dialling.server_key = &key;
  listening.name = "secure";
  ASSERT_EQ(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, nullptr),
            TICKFERRY_OK);
  tickferry_identity_destroy(listening.identity);
  tickferry_listener_release(door);
  tickferry_runtime_listener(runtime.get(), "secure", &door);
  on_open(TICKFERRY_OK);
  dial(door);
  EXPECT_EQ(newcomer_hears(), Texts{"hello"});
}

TEST_F(CListeners, OriginsAndTextAreCheckedAgainstTheScheme) {
  const char* const url = "enet://127.0.0.1:1";
  listening.origins = "https://example.com";
  EXPECT_TRUE(fails(tickferry_endpoint_listen(game.endpoint, url, &listening, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "origins: no browser"));
  listening.text = dialling.text = 1;
  EXPECT_TRUE(fails(tickferry_endpoint_listen(game.endpoint, url, &listening, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "has text messages"));
  EXPECT_TRUE(fails(tickferry_endpoint_connect(game.endpoint, url, &dialling, &opened),
                    TICKFERRY_INVALID_ARGUMENT, "has text messages"));
}

TEST_F(CListeners, APacketHasItsTypeAndChannelInTheHandlerAndAfterAReceive) {
  auto info = sized<tickferry_packet_info>();
  auto how = sized<tickferry_send_options>();
  game.before_packet = [&](tickferry_connection* from) {
    tickferry_connection_get_packet_info(opened = from, &info);
  };
  tickferry_connection* const client = dial(door);
  ASSERT_TRUE(game.tick_until([&] { return opened != nullptr; }));
  EXPECT_EQ(std::pair(info.type, info.channel), std::pair(std::uint32_t{'h'}, std::uint32_t{0}));
  EXPECT_TRUE(
      fails(tickferry_connection_get_packet_info(client, &info), TICKFERRY_INVALID_STATE, "last packet"));

  tickferry_endpoint_on_packet(game.endpoint, nullptr, nullptr, nullptr);
  how.channel = 3;
  say(opened, "welcome", &how);
  const std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  ASSERT_TRUE(game.tick_until([&] { return tickferry_connection_receive(client, &bytes, &size) == 1; }));
  tickferry_connection_get_packet_info(client, &info);
  EXPECT_EQ(std::pair(info.type, info.channel), std::pair(std::uint32_t{'w'}, std::uint32_t{3}));
}

TEST_F(CListeners, AnOpenHandlerThatFailsClosesItsConnection) {
  on_open(TICKFERRY_FAILED);
  dial(door);
  EXPECT_THAT(newcomer_hears(), testing::ElementsAre(testing::StartsWith("handler_error")));
}

TEST_F(CListeners, ASiteWhoseEndpointNobodyHoldsClosesThoseWhoCome) {
  tickferry_site* site = nullptr;
  tickferry_runtime_site(runtime.get(), "nobodys", &site);
  tickferry_listener_release(door);
  tickferry_runtime_listener(runtime.get(), "other", &door);
  tickferry_connection* const client = dial(door);
  EXPECT_TRUE(game.tick_until(
      [&] { return tickferry_site_drain(site, TICKFERRY_FOREVER, nullptr), !game.heard[client].empty(); }));
  EXPECT_THAT(game.heard[client], testing::ElementsAre(testing::StartsWith("remote_close")));
}

TEST_F(CListeners, AFiltersContextIsFreedOnceAfterTheRuntimeAndTheHandle) {
  listening.admit = [](void* context, const char* /*address*/) {
    return ++static_cast<Counted*>(context)->runs, 0;
  };
  listening.context = &filter;
  listening.free_context = Counted::free;
  tickferry_listener* guarded = nullptr;
  ASSERT_EQ(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, &guarded),
            TICKFERRY_OK);
  EXPECT_THAT(game.hear(dial(guarded)).at(0), testing::HasSubstr("refused"));
  runtime.reset();
  EXPECT_GT(tickferry_listener_port(guarded), 0);
  tickferry_listener_release(guarded);
  EXPECT_EQ(filter.freed, 1);
}

}  // namespace
}  // namespace tickferry::test
