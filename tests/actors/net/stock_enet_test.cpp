// A listener with the raw format, and a client that knows nothing but libenet.
#include <enet/enet.h>

#include <optional>
#include <tuple>

#include "actors/net/listener_rig.hpp"

namespace tickferry::test::listening {
namespace {

constexpr enet_uint32 reliable = ENET_PACKET_FLAG_RELIABLE;
constexpr enet_uint32 unsequenced = ENET_PACKET_FLAG_UNSEQUENCED;

/// It is a server if it never calls.
class StockPeer {
 public:
  using Message = std::tuple<std::string, int, enet_uint32>;  // with its channel and flags

  StockPeer() {
    enet_initialize();
    host_ = enet_host_create(&address_, 1, 0, 0, 0);
  }
  StockPeer(const StockPeer&) = delete;
  StockPeer& operator=(const StockPeer&) = delete;
  ~StockPeer() {
    enet_peer_disconnect_now(host_->peers, 0);
    enet_host_destroy(host_);
    enet_deinitialize();
  }

  [[nodiscard]] std::uint16_t port() const { return host_->address.port; }
  void call(std::uint16_t port) {
    address_.port = port;
    enet_host_connect(host_, &address_, 3, /*data=*/0xC0FFEE);
  }
  void send(const Message& message) const {
    const auto& [text, channel, flags] = message;
    EXPECT_EQ(enet_peer_send(peer, static_cast<enet_uint8>(channel),
                             enet_packet_create(text.data(), text.size(), flags)),
              0);
  }
  void service() {
    for (ENetEvent event{}; enet_host_service(host_, &event, 0) > 0;) {
      if (event.type == ENET_EVENT_TYPE_CONNECT) peer = event.peer;
      if (event.type == ENET_EVENT_TYPE_DISCONNECT) parting = event.data;
      if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;
      heard.emplace_back(text_of({event.packet->data, event.packet->dataLength}), event.channelID,
                         event.packet->flags & (reliable | unsequenced));
      enet_packet_destroy(event.packet);
    }
  }

  ENetPeer* peer = nullptr;
  std::vector<Message> heard;
  std::optional<enet_uint32> parting;

 private:
  ENetAddress address_{ENET_HOST_TO_NET_32(0x7F000001), 0};
  ENetHost* host_ = nullptr;
};

struct StockEnet : WithLoopsOrNone {
  bool until(const std::function<bool()>& condition) {
    return eventually([&] { return stock.service(), game.tick(), condition(); });
  }
  /// With no drain, so that the game has not opened it yet.
  bool joins() {
    stock.call(door.port());
    return eventually([&] { return stock.service(), stock.peer != nullptr || stock.parting; }) &&
           !stock.parting;
  }
  const Connection& player() {
    EXPECT_TRUE(until([&] { return !game.players.empty(); }));
    return game.players.at(0);
  }

  Game game{config(
      "limits.unreliable_lifetime = '1 min'\n[listeners.old]\nurl = 'enet://127.0.0.1:0'\nformat = 'raw'")};
  const Listener door = game.runtime.listener("old");
  StockPeer stock;
};
INSTANTIATE_TEST_SUITE_P(Async, StockEnet, testing::Bool());

TEST_P(StockEnet, EachOfItsMessagesIsOnePacketOnItsChannelFromTheFirstOn) {
  ASSERT_TRUE(joins());
  const std::string large(100'000, '\xFE');
  stock.send({"first", 2, 0});
  stock.send({"loose", 1, unsequenced});
  stock.send({large, 0, reliable});
  ASSERT_TRUE(
      eventually([&] { return stock.service(), enet_list_empty(&stock.peer->sentReliableCommands); }));
  ASSERT_TRUE(until([&] { return game.events.size() == 4; }));
  EXPECT_TRUE(game.events == (std::vector<std::string>{"open", "first", "loose", large}));
  EXPECT_THAT(game.channels, ElementsAre(2, 1, 0));
}

TEST_P(StockEnet, EachPacketReachesItAsOneMessageWithItsChannelAndFlags) {
  game.endpoint.on_open([](const Connection& player) {
    player.send(bytes_of("loose"), {.reliability = Reliability::unreliable, .channel = 2});
    player.send(bytes_of("newest"), {.reliability = Reliability::unreliable_sequenced, .channel = 1});
    player.send(bytes_of("one"));
    player.send(bytes_of(std::string(5000, 'x')));
  });
  ASSERT_TRUE(joins());
  ASSERT_TRUE(until([&] { return stock.heard.size() == 4; }));
  using Message = StockPeer::Message;
  EXPECT_THAT(stock.heard, testing::UnorderedElementsAre(Message{"loose", 2, unsequenced},
                                                         Message{"newest", 1, 0}, Message{"one", 0, reliable},
                                                         Message{std::string(5000, 'x'), 0, reliable}));
}

TEST_P(StockEnet, ACloseBringsItNoWordOrNumberOfOurs) {
  ASSERT_TRUE(joins());
  player().send(bytes_of("bye"));
  player().close({.detail = "kicked", .code = 7});
  ASSERT_TRUE(until([&] { return stock.parting.has_value(); }));
  EXPECT_EQ(stock.parting, 0U);
  EXPECT_THAT(stock.heard, ElementsAre(StockPeer::Message{"bye", 0, reliable}));
}

TEST_P(StockEnet, TheNumberInItsDisconnectIsNotTakenForAFailure) {
  ASSERT_TRUE(joins());
  player();
  enet_peer_disconnect(stock.peer, 3);
  ASSERT_TRUE(until([&] { return !game.closes.empty(); }));
  EXPECT_EQ(game.closes[0].cause, Cause::remote_close);
}

TEST_P(StockEnet, ItIsToldAtOnceThatItIsRefused) {
  door.stop_accepting();
  EXPECT_FALSE(joins());
  EXPECT_EQ(stock.parting, 0U);
}

TEST_P(StockEnet, AStockServerCanBeCalledToo) {
  const Connection server =
      game.endpoint.connect("enet://127.0.0.1:" + std::to_string(stock.port()), {.format = Format::raw});
  server.send(bytes_of("hello"), {.channel = 3});
  ASSERT_TRUE(until([&] { return !stock.heard.empty(); }));
  EXPECT_THAT(stock.heard, ElementsAre(StockPeer::Message{"hello", 3, reliable}));
  stock.send({"welcome", 0, reliable});
  EXPECT_TRUE(until([&] { return game.events == std::vector<std::string>{"welcome"}; }));
}

}  // namespace
}  // namespace tickferry::test::listening
