#include "actors/rig.hpp"
#include "data_channel_transport.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(NetherNetRuntime);

ConnectionOptions nethernet(std::size_t piece_size = 1000) {
  return {.codec = CodecOptions{.format = Format::nethernet, .piece_size = piece_size}};
}

std::string piece(int counter, std::size_t size = 1000) {
  return std::string(size + 1, static_cast<char>(counter));
}

TEST_P(NetherNetRuntime, AGroupAndABroadcastReachRakNetAndNetherNetPlayersAlike) {
  Player& old = open();
  old.compress();
  old.encrypt();
  const Group all = game().make_group();
  std::vector<Connection> recipients;
  const std::array players{&old, &open(nethernet()), &open(nethernet(100))};
  for (Player* player : players) {
    if (player != &old) player->compress();
    player->connection.activate();
    all.add(recipients.emplace_back(player->connection));
  }
  const std::string chunk = noise(3000) + std::string(3000, '.');
  all.send(bytes_of("small"));
  all.send(bytes_of(chunk));
  game().broadcast(recipients, bytes_of(chunk));
  for (Player* player : players) player->say({"hello"});
  tick();
  for (Player* player : players) {
    EXPECT_THAT(player->heard(), ElementsAre("small", chunk, chunk));
    EXPECT_THAT(player->packets, ElementsAre("hello"));
  }
  EXPECT_THAT(old.wire->frames(), Each(testing::StartsWith("\xfe")));
  EXPECT_THAT(players[1]->wire->frames(), testing::Contains(SizeIs(1001)));
  EXPECT_THAT(players[2]->wire->frames(), Each(SizeIs(testing::Le(101))));
}

TEST_P(NetherNetRuntime, AFrameIsJoinedAcrossDrainsAndActivation) {
  Player& player = open(nethernet());
  player.wire->feed("\x02\x05he");
  settle();
  player.connection.activate();
  player.wire->feed("\x01ll");
  settle();
  EXPECT_THAT(player.packets, IsEmpty());
  EXPECT_EQ(snapshot_of(player).in.queued_bytes, 5U);
  player.wire->feed(std::string{"\0o", 2});
  settle();
  EXPECT_THAT(player.packets, ElementsAre("hello"));
  EXPECT_EQ(snapshot_of(player).in.queued_bytes, 0U);
}

TEST_P(NetherNetRuntime, ABrokenPieceClosesOnlyItsConnection) {
  Player& bystander = join(nethernet());
  for (const auto& [messages, cause] : {std::pair{Texts{piece(2), piece(0)}, Cause::bad_counter},
                                        std::pair{Texts{piece(1, 0)}, Cause::empty_piece},
                                        std::pair{Texts{piece(255)}, Cause::too_many_pieces}}) {
    Player& player = join(nethernet());
    for (const std::string& message : messages) player.wire->feed(message);
    settle();
    EXPECT_THAT(player.closes, ClosedAs(cause));
  }
  Player& reader = join(nethernet(10));
  reader.send(std::string(3000, 'x'));
  bystander.say({"still here"});
  tick();
  EXPECT_THAT(reader.closes, ClosedAs(Cause::too_many_pieces, "codec.piece_size = 10"));
  EXPECT_THAT(bystander.packets, ElementsAre("still here"));
}

TEST_P(NetherNetRuntime, PiecesCountAgainstEachLimitAsTheyArrive) {
  for (const auto& [setting, value, cause, name] :
       {std::tuple{&Limits::handshake_max_batch, 5500U, Cause::too_large, "handshake_max_batch = 5500"},
        std::tuple{&Limits::handshake_receive_bytes, 5500U, Cause::receive_overflow,
                   "handshake_receive_bytes = 5500"},
        std::tuple{&Limits::total_receive_bytes, 5500U, Cause::receive_overflow,
                   "total_receive_bytes = 5500"},
        std::tuple{&Limits::packet_rate, 1U, Cause::rate_limited, "packet_rate = 1"}}) {
    Rig rig{mode};
    rig.config.limits.*setting = value;
    Player& player = rig.open(nethernet());
    for (int count = 0; count < 6; ++count) {
      EXPECT_THAT(player.closes, IsEmpty()) << name;
      player.wire->feed(piece(200 - count));
      rig.settle();
    }
    EXPECT_THAT(player.closes, ClosedAs(cause, name));
  }
}

TEST_P(NetherNetRuntime, PaddingSpreadOverPiecesCountsAgainstTheByteRate) {
  config.limits.byte_rate = 500;
  Player& player = open(nethernet());
  player.compress();
  player.wire->feed(std::string{"\x03\0\x01\x02\0\xfd\xff\x01x", 9});  // one stored block, then padding
  for (int counter = 2; counter >= 0; --counter) player.wire->feed(piece(counter));
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::rate_limited, "byte_rate"));
}

TEST_P(NetherNetRuntime, AHooksTypeIsThePacketsId) {
  Texts seen;
  game().add_send_hook_for(
      {193}, [&](const Connection&, PacketEvent& event) { seen.emplace_back(text_of(event.bytes())); });
  Player& player = join(nethernet());
  player.send("\xc1\x01");
  player.send("\xc1\x02");
  EXPECT_THAT(seen, ElementsAre("\xc1\x01"));
}

TEST_P(NetherNetRuntime, AKeyIsRefusedAndTheConnectionGoesOnInTheClear) {
  Player& player = open(nethernet());
  EXPECT_THAT([&] { player.connection.enable_encryption(key_one); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("DTLS protects")));
  player.send("clear");
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("clear"));
}

struct FakeChannel {
  void on_message(std::function<void(ByteView)> call) { message = std::move(call); }
  void on_buffer_low(std::function<void()> call) { buffer_low = std::move(call); }
  void on_closed(std::function<void()> call) { closed = std::move(call); }
  [[nodiscard]] std::size_t buffered_bytes() const { return buffered; }
  void send(ByteView bytes) { sent.emplace_back(text_of(bytes)); }
  void close() { ++closes; }

  std::function<void(ByteView)> message;
  std::function<void()> buffer_low;
  std::function<void()> closed;
  std::size_t buffered = 0;
  Texts sent;
  int closes = 0;
};

TEST(NetherNetManual, ItsTransportReadsBothChannelsAndWaitsForRoom) {
  Runtime runtime{{.network = {.async = false}}};
  Endpoint& game = runtime.endpoint();
  const auto reliable = std::make_shared<FakeChannel>();
  const auto unreliable = std::make_shared<FakeChannel>();
  const Connection player =
      game.open(std::make_unique<DataChannelTransport<FakeChannel>>(reliable, unreliable), nethernet());
  game.on_packet([](const Connection& from, Packet packet) { from.send(packet.bytes()); });

  reliable->message(Bytes{1, 2, 'a'});
  unreliable->message(Bytes{0, 1, 'x'});
  reliable->message(Bytes{0, 'b'});
  unreliable->message(Bytes{0, 1, 'c'});
  reliable->buffered = 2'000'000;
  game.drain(forever);
  game.flush();
  EXPECT_THAT(reliable->sent, IsEmpty());
  reliable->buffered = 0;
  reliable->buffer_low();
  game.drain(forever);
  EXPECT_THAT(reliable->sent, ElementsAre(std::string{"\0\2ab\1c", 6}));

  reliable->closed();
  game.drain(forever);
  EXPECT_EQ(player.close_reason(), CloseReason{Cause::remote_close});
  EXPECT_EQ(reliable->closes, 1);
}

TEST(NetherNetConfig, TheFileSetsTheFormatAndThePieceSizeAndNoCipher) {
  const CodecOptions codec = Config::parse("[codec]\nformat = 'nethernet'\npiece_size = 10_000").codec;
  EXPECT_EQ(codec.format, Format::nethernet);
  EXPECT_EQ(codec.piece_size, 10'000U);
  EXPECT_EQ(codec.compression_options().algorithm, Compression::deflate);
  EXPECT_EQ(codec.effective_cipher(), Cipher::none);
  EXPECT_THAT([] { Config::parse("[codec]\nformat = 'nethernet'\ncipher = 'bedrock-ctr'"); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("DTLS protects")));
}

}  // namespace
}  // namespace tickferry::test
