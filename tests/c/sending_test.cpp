// Receipts, backlogs, priorities and kicks, as far as they need no QUIC.
#include "c/game.hpp"

namespace tickferry::test {
namespace {

class CSending : public testing::Test {
 protected:
  CSending() {
    auto callbacks = sized<tickferry_transport_callbacks>();
    callbacks.context = this;
    callbacks.start = [](void* context, tickferry_inlet* made) {
      return static_cast<CSending*>(context)->inlet = made, 0;
    };
    callbacks.send_on = [](void* context, std::uint8_t channel, const std::uint8_t*, std::size_t,
                           std::int32_t reliability) {
      auto& self = *static_cast<CSending*>(context);
      if (self.accepting) self.frames.emplace_back(channel, reliability);
      return self.accepting ? 1 : 0;
    };
    tickferry_transport* transport = nullptr;
    tickferry_transport_create(&callbacks, &transport);
    player = game.open(transport);
  }
  ~CSending() override { tickferry_inlet_release(inlet); }

  void say_on(std::size_t channel) {
    auto options = sized<tickferry_send_options>();
    options.channel = channel;
    EXPECT_EQ(say(player, "four", &options), TICKFERRY_SEND_QUEUED);
  }

  bool accepting = true;
  std::vector<std::pair<int, int>> frames;  // the channel and the reliability of each
  tickferry_inlet* inlet = nullptr;
  Counted receipts;
  OwnedRuntime runtime = runtime_from("network.async = false\ncodec.format = 'raw'");
  Game game{runtime};
  tickferry_connection* player = nullptr;
};

TEST_F(CSending, ATrackedPacketIsUnreliableUnlessItSaysOtherwiseAndGetsItsVerdict) {
  const auto reliably = sized<tickferry_send_options>();
  EXPECT_EQ(tickferry_connection_send_tracked(player, UINT64_MAX, "a", 1, nullptr), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(tickferry_connection_send_tracked(player, 2, "b", 1, &reliably), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(game.hear(player, 2), (Texts{"lost 18446744073709551615", "lost 2"}));
  EXPECT_EQ(frames, (decltype(frames){{0, TICKFERRY_UNRELIABLE}, {0, TICKFERRY_RELIABLE_ORDERED}}));
}

TEST_F(CSending, TheReceiptHandlersContextIsFreedWithTheEndpoint) {
  const auto handler = [](void*, tickferry_connection*, std::uint64_t, std::int32_t) {};
  tickferry_endpoint_on_receipt(game.endpoint, handler, &receipts, Counted::free);
  EXPECT_EQ(receipts.freed, 0);
  tickferry_endpoint_release(game.endpoint);
  EXPECT_EQ(receipts.freed, 1);
}

TEST_F(CSending, EachChannelHasABacklogAndAPriority) {
  accepting = false;
  for (const std::size_t channel : {1U, 1U, 2U}) say_on(channel);
  std::size_t bytes = 0;
  EXPECT_EQ(tickferry_connection_backlog(player, 1, &bytes), TICKFERRY_OK);
  EXPECT_EQ(bytes, 10U);
  EXPECT_EQ(tickferry_connection_set_priority(player, 1, -1), TICKFERRY_OK);
  accepting = true;
  tickferry_inlet_writable(inlet);
  game.tick();
  EXPECT_EQ(frames, (decltype(frames){{2, 0}, {1, 0}, {1, 0}}));
  EXPECT_TRUE(
      fails(tickferry_connection_backlog(player, 4, &bytes), TICKFERRY_INVALID_ARGUMENT, "channel 4"));
  EXPECT_TRUE(
      fails(tickferry_connection_set_priority(player, 256, 0), TICKFERRY_INVALID_ARGUMENT, "channel 256"));
}

TEST_F(CSending, AKickWaitsForNoBacklog) {
  accepting = false;
  say_on(0);
  auto kick = sized<tickferry_close_options>();
  kick.detail = "cheating";
  kick.code = 7;
  kick.discard_backlog = 1;
  EXPECT_EQ(tickferry_connection_close_with(player, &kick), TICKFERRY_OK);
  EXPECT_EQ(game.hear(player), Texts{"local_close 7: cheating"});
}

TEST_F(CSending, WithoutQuicThereAreNoClaimsAndNoRedirect) {
  auto claims = sized<tickferry_claims>();
  EXPECT_EQ(tickferry_connection_get_claims(player, &claims), 0);
  EXPECT_STREQ(claims.subject, "");
  EXPECT_EQ(tickferry_connection_redirect(player, "quic://localhost:1", nullptr), 0);
  EXPECT_TRUE(fails(tickferry_connection_redirect(player, "enet://localhost:1", nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "quic://"));
}

TEST_F(CSending, TheStructsOfAnEarlierHeaderEndWhereTheyDid) {
  auto info = sized<tickferry_connection_info>();
  info.size = offsetof(tickferry_connection_info, send_rate);
  info.send_rate = 7;
  EXPECT_EQ(tickferry_connection_get_info(player, &info), TICKFERRY_OK);
  EXPECT_EQ(info.send_rate, 7U);

  auto listening = sized<tickferry_listen_options>();
  listening.format = "raw";
  listening.audience = "eu1";
  EXPECT_TRUE(fails(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "audience"));
  listening.size = offsetof(tickferry_listen_options, token_key_file);
  EXPECT_EQ(tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, nullptr),
            TICKFERRY_OK);
}

}  // namespace
}  // namespace tickferry::test
