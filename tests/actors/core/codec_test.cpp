// The codec scenarios, and the shared vectors through a runtime.
#include "actors/rig.hpp"
#include "support/vectors.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Codec);

const std::string repetitive(2000, 'z');

TEST_P(Codec, C1_BrokenFrameClosesAfterTheGoodOneBeforeIt) {
  const std::vector<std::pair<Cause, std::function<void(std::string&)>>> breakages{
      {Cause::bad_checksum, [](std::string& frame) { frame.back() ^= 1; }},
      {Cause::bad_compressed_data, [](std::string& frame) { frame.resize(frame.size() / 2); }},
      {Cause::unknown_compression, [](std::string& frame) { frame[1] = 0x42; }}};
  for (const auto& [cause, damage] : breakages) {
    Player& player = open();
    player.compress();
    if (cause == Cause::bad_checksum) player.encrypt();
    player.connection.activate();
    player.say({"first"});
    std::string broken = player.remote.encode({repetitive});
    damage(broken);
    player.wire->feed(broken);
    player.say({"third"});
    settle();
    EXPECT_THAT(player.packets, ElementsAre("first"));
    EXPECT_THAT(player.closes, ClosedAs(cause));
  }
}

TEST_P(Codec, C3_MaxBatchHoldsWhateverSizeAFrameClaims) {
  config.limits.max_batch = 1000;
  const auto close_for = [&](Compression algorithm, const std::function<std::string(Player&)>& frame) {
    Player& player =
        open({.codec = {{.format = algorithm == Compression::lz4 ? Format::native : Format::bedrock,
                         .cipher = Cipher::none}}});
    player.compress({.algorithm = algorithm});
    player.connection.activate();
    player.wire->feed(frame(player));
    settle();
    EXPECT_THAT(player.packets, IsEmpty());
    return player.closes;
  };
  const auto oversized = [](Player& player) { return player.remote.encode({repetitive}); };
  // The size is a varint of two bytes, after the header and the id.
  const auto claiming = [](const char* size) {
    return [size](Player& player) { return player.remote.encode({repetitive}).replace(2, 2, size); };
  };
  EXPECT_THAT(close_for(Compression::none, oversized), ClosedAs(Cause::too_large, "limits.max_batch = 1000"));
  for (const Compression algorithm : {Compression::snappy, Compression::lz4}) {
    EXPECT_THAT(close_for(algorithm, claiming("\x80\x02")), ClosedAs(Cause::bad_compressed_data));
    EXPECT_THAT(close_for(algorithm, claiming("\xff\xff\xff\x7f")), ClosedAs(Cause::too_large));
  }
}

TEST_P(Codec, C4_NoPacketOfAMalformedBatchIsDelivered) {
  config.limits.max_packets = 3;
  const std::vector<std::pair<std::string, Cause>> batches{
      {"\1x\1x\1x\1x", Cause::too_many_packets},
      {"\1x\x80\x80\x80\x80\x80\x80", Cause::truncated_batch},
      {"\1x\5xyz", Cause::truncated_batch},
      {std::string{"\1x\0", 3}, Cause::empty_packet}};
  for (const auto& [batch, cause] : batches) {
    Player& player = join();
    player.say({"a", "b", "c"});
    player.wire->feed("\xfe" + batch);
    settle();
    EXPECT_THAT(player.packets, ElementsAre("a", "b", "c"));
    EXPECT_THAT(player.closes, ClosedAs(cause));
  }
}

TEST_P(Codec, C5_CompressionAndEncryptionStartExactlyBetweenTwoSends) {
  Player& player = join();
  hold_worker();
  player.send("A" + repetitive);
  player.connection.enable_compression(Direction::outbound);
  player.send("B" + repetitive);
  player.connection.enable_encryption(key_one, Direction::outbound);
  player.send("C" + repetitive);
  game().flush();
  release();
  settle();

  Texts expected{player.remote.encode({"A" + repetitive})};
  player.remote.chain.enable_compression({});
  expected.push_back(player.remote.encode({"B" + repetitive}));
  player.remote.chain.enable_encryption(Cipher::bedrock_ctr, key_one);
  expected.push_back(player.remote.encode({"C" + repetitive}));
  EXPECT_EQ(player.wire->frames(), expected);
  EXPECT_LT(expected[1].size(), 100U);
}

TEST_P(Codec, C6_NothingIsDecodedPastHeldInput) {
  on_packet = [](Player& player, Packet packet) {
    if (text_of(packet.bytes()) != "secret") player.connection.hold_input();
  };
  std::atomic<int> decoded = 0;
  Player& player = open(with_peer([&] { ++decoded; }, Position::below_cipher));
  player.say({"settings"});
  player.remote.chain.enable_compression({});
  player.say({"login"});
  player.remote.chain.enable_encryption(Cipher::bedrock_ctr, key_one);
  player.say({"secret"});

  tick();
  EXPECT_EQ(decoded, 1);
  player.connection.enable_compression();
  player.connection.resume_input();
  tick();
  EXPECT_EQ(decoded, 2);
  EXPECT_THROW(player.connection.activate(), std::logic_error);
  player.connection.enable_encryption(key_one);
  player.connection.resume_input();
  player.connection.activate();
  tick();
  EXPECT_EQ(decoded, 3);
  EXPECT_THAT(player.packets, ElementsAre("settings", "login", "secret"));
  EXPECT_THAT([&] { player.connection.enable_compression(Direction::inbound); },
              testing::ThrowsMessage<std::logic_error>(HasSubstr("inbound switch after activate()")));
  EXPECT_TRUE(player.connection.is_open());
}

TEST_P(Codec, C7_EachDirectionIsEncryptedAndCompressedOnItsOwn) {
  Player& player = open();
  const std::string on_its_way = player.remote.encode({"plain"});
  player.connection.enable_compression(Direction::outbound);
  player.send(repetitive);
  player.wire->feed(on_its_way);
  tick();
  player.connection.enable_compression(Direction::inbound);
  player.connection.activate();
  player.remote.chain.enable_compression({});
  player.say({repetitive});
  tick();
  EXPECT_THAT(player.packets, ElementsAre("plain", repetitive));
  EXPECT_THAT(player.heard(), ElementsAre(repetitive));
}

TEST_P(Codec, C8_HeldInputIsLimitedInBytesAndTime) {
  config.limits.handshake_receive_bytes = 5000;
  Player& flooding = open();
  Player& patient = open();
  for (Player* player : {&flooding, &patient}) {
    player->connection.hold_input();
    player->say({repetitive});
    player->say({repetitive});
  }
  flooding.say({repetitive});
  clock.advance(config.limits.handshake_timeout - 1ns);
  settle();
  EXPECT_THAT(flooding.closes, ClosedAs(Cause::receive_overflow, "limits.handshake_receive_bytes = 5000"));
  EXPECT_THAT(patient.closes, IsEmpty());
  EXPECT_GT(snapshot_of(patient).in.queued_bytes, 4000U);
  clock.advance(1ns);
  settle();
  EXPECT_THAT(patient.closes, ClosedAs(Cause::handshake_timeout, "limits.handshake_timeout = 30000 ms"));
  EXPECT_THAT(patient.packets, IsEmpty());
}

TEST_P(Codec, C9_AThrowingPeerClosesOnlyItsConnection) {
  Player& compressor = join(with_peer([] { throw std::runtime_error{"no dictionary"}; }));
  Player& cipher = join(with_peer([] { throw 42; }, Position::below_cipher));
  Player& choosy = join(with_peer([] { throw Fault{Cause::bad_header, "not ours"}; }));
  Player& transport = join();
  Player& odd_transport = join();
  Player& bystander = join();
  transport.wire->on_send([] { throw std::runtime_error{"no route"}; });
  odd_transport.wire->on_send([] { throw 42; });
  for (const Player* player : {&compressor, &transport, &odd_transport, &bystander}) player->send("out");
  for (Player* player : {&cipher, &choosy, &bystander}) player->say({"in"});
  tick();
  EXPECT_THAT(compressor.closes, ClosedAs(Cause::peer_error, "no dictionary"));
  EXPECT_THAT(cipher.closes, ClosedAs(Cause::peer_error));
  EXPECT_THAT(choosy.closes, ClosedAs(Cause::bad_header, "not ours"));
  EXPECT_THAT(transport.closes, ClosedAs(Cause::transport_error, "no route"));
  EXPECT_THAT(odd_transport.closes, ClosedAs(Cause::transport_error));
  EXPECT_THAT(bystander.heard(), ElementsAre("out"));
  EXPECT_THAT(bystander.packets, ElementsAre("in"));
}

TEST_P(Codec, NativeFormatWorksBothWays) {
  config.codec = {.format = Format::native, .cipher = Cipher::aes_gcm};
  Player& player = open();
  player.compress({.algorithm = Compression::lz4});
  player.encrypt(key_one, Cipher::aes_gcm);
  player.connection.activate();
  player.send(repetitive);
  player.say({repetitive, "b"});
  tick();
  EXPECT_THAT(player.heard(), ElementsAre(repetitive));
  EXPECT_THAT(player.packets, ElementsAre(repetitive, "b"));
  EXPECT_THROW(player.connection.enable_compression({.algorithm = Compression::snappy}, Direction::outbound),
               std::invalid_argument);
  EXPECT_THROW(player.connection.enable_encryption(key_two, Direction::outbound), std::logic_error);
}

TEST_P(Codec, TheInspectorShowsTheCachesHitRate) {
  const std::string chunk(5000, 'c');
  for (int joined = 0; joined < 4; ++joined) {
    Player& player = join();
    player.connection.enable_compression(Direction::outbound);
    player.remote.chain.enable_compression({});
    player.send(chunk);
    tick();
    EXPECT_THAT(player.heard(), ElementsAre(chunk));
  }
  const Snapshot snapshot = runtime().snapshot();
  const CacheSnapshot cache =
      mode.async ? snapshot.loops.at(0).compression_cache : snapshot.sites.at(0).compression_cache;
  EXPECT_EQ(cache.hits, 3U);
  EXPECT_EQ(cache.misses, 1U);
  EXPECT_EQ(cache.hit_rate, 0.75);
  EXPECT_GT(cache.bytes, chunk.size());
}

TEST_P(Codec, WithNoCacheABatchStaysWholeAndNothingIsKept) {
  config.network.compression_cache = 0;
  Player& player = open();
  player.compress();
  player.connection.activate();
  const Texts packets{"a", std::string(5000, 'c'), "b"};
  for (const std::string& packet : packets) player.send(packet);
  tick();
  EXPECT_EQ(player.heard(), packets);
  EXPECT_THAT(player.wire->frames(), SizeIs(1));
  const Snapshot snapshot = runtime().snapshot();
  EXPECT_EQ(
      (mode.async ? snapshot.loops.at(0).compression_cache : snapshot.sites.at(0).compression_cache).bytes,
      0U);
}

using Vectors = ModeTest;
INSTANTIATE_TEST_SUITE_P(, Vectors, testing::Values(no_workers, workers), mode_name);

Texts texts_of(const std::vector<Bytes>& packets) {
  Texts texts;
  for (const Bytes& packet : packets) texts.emplace_back(text_of(packet));
  return texts;
}

TEST_P(Vectors, EveryCaseDecodesAndEncodes) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  config.limits.cut_batch_bytes = config.limits.max_batch;
  config.limits.cut_batch_packets = config.limits.max_packets;
  config.network.compression_cache = 0;  // which would give large packets frames of their own
  for (const VectorCase& vector : load_vectors()) {
    SCOPED_TRACE(vector.name);
    Player& player = open({.codec = {{.cipher = vector.cipher}}});
    player.compress(vector.compression);
    player.encrypt(vector.key, vector.cipher);
    player.connection.activate();

    Texts packets;
    for (const PacketList& batch : vector.batches) {
      for (const std::string& packet : texts_of(batch)) player.send(packets.emplace_back(packet));
      game().flush();
    }
    settle();
    EXPECT_TRUE(player.heard() == packets);
    Texts frames = texts_of(vector.frames);
    for (const std::string& frame : frames) player.wire->feed(frame);
    settle();
    EXPECT_TRUE(player.packets == packets);
    EXPECT_EQ(player.closes.empty() ? "ok" : to_string(player.closes[0].cause), vector.expect);

    // Compressed bytes differ between libraries; all others must match.
    const Compression algorithm = vector.compression.algorithm;
    frames.resize(vector.good_frames);
    EXPECT_EQ(player.frames_heard, frames.size());
    EXPECT_TRUE((algorithm != Compression::off && algorithm != Compression::none) ||
                player.wire->frames() == frames);
  }
}

}  // namespace
}  // namespace tickferry::test
