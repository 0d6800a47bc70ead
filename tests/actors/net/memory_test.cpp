#include "actors/rig.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

/// A runtime with one end of a memory pair.
struct Host {
  Host(const Config& config, std::unique_ptr<Transport> transport) : runtime{config} {
    game.on_packet(
        [this](const Connection& /*from*/, Packet packet) { packets.emplace_back(text_of(packet.bytes())); });
    game.on_close(
        [this](const Connection& /*closed*/, const CloseReason& reason) { closes.push_back(reason); });
    connection = game.open(std::move(transport), {.codec = CodecOptions{.format = Format::bedrock}});
    connection.enable_encryption(key_one);
    connection.activate();
  }

  Runtime runtime;
  Endpoint& game = runtime.endpoint();
  Connection connection;
  Texts packets;
  std::vector<CloseReason> closes;
};

using MemoryPair = ModeTest;
INSTANTIATE_TEST_SUITE_P(, MemoryPair, testing::Values(no_workers, workers), mode_name);

TEST_P(MemoryPair, JoinsTwoRuntimesAndHoldsASenderBack) {
  config.limits.receive_frames = 4;
  config.limits.decoded_batches = 2;
  config.limits.close_timeout = 1min;
  config.limits.on_receive_overflow = ReceiveOverflow::pause;
  auto [near, far] = make_memory_pair();
  Host client{config, std::move(near)};
  Texts all;
  const auto send = [&](int count) {
    for (; count != 0; --count) {
      client.connection.send(bytes_of(all.emplace_back(std::to_string(all.size()))));
      client.game.flush();
    }
  };
  send(10);  // before the other end is opened
  Host server{config, std::move(far)};
  send(200);
  client.connection.close();
  EXPECT_TRUE(eventually([&] {
    client.game.drain();
    server.game.drain();
    return !server.closes.empty() && !client.closes.empty();
  }));
  EXPECT_EQ(server.packets, all);
  EXPECT_THAT(server.closes, ClosedAs(Cause::remote_close));
  EXPECT_THAT(client.closes, ClosedAs(Cause::local_close));
}

TEST_P(MemoryPair, DestroyingOneEndClosesTheOther) {
  auto [near, far] = make_memory_pair();
  Host server{config, std::move(near)};
  far.reset();
  EXPECT_TRUE(eventually([&] { return server.game.drain(), !server.closes.empty(); }));
  EXPECT_THAT(server.closes, ClosedAs(Cause::remote_close));
}

TEST_P(MemoryPair, AFlushIsNotConfirmedWhileTheOtherEndsCloseWaitsBehindItsFrames) {
  config.limits.receive_frames = config.limits.decoded_batches = 1;
  config.limits.on_receive_overflow = ReceiveOverflow::pause;
  auto [near, far] = make_memory_pair();
  Host server{config, std::move(near)};
  server.connection.hold_input();
  {
    Remote remote;
    remote.chain.enable_encryption(Cipher::bedrock_ctr, key_one);
    for (int frame = 0; frame < 3; ++frame)
      far->send(bytes_of(remote.encode({"x"})), Reliability::reliable_ordered);
    far.reset();
  }
  std::optional<bool> sent;
  server.connection.send(bytes_of("reward"));
  ASSERT_TRUE(server.connection.flush([&](bool taken) { sent = taken; }));
  server.connection.resume_input();
  EXPECT_TRUE(eventually([&] { return server.game.drain(), !server.closes.empty(); }));
  EXPECT_EQ(sent, false);
}

}  // namespace
}  // namespace tickferry::test
