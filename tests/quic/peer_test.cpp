// One end of a connection, against bytes that its peer should not send.
#include "quic/simulation.hpp"

namespace tickferry::test::quic {
namespace {

/// One that the client has sent, and the server has not got.
Simulation::Flying intercepted(Simulation& world) {
  world.run_for(1s);
  world.client.send(bytes_of("hello"), Reliability::unreliable);
  world.client.take_turn();
  return world.client.way_out.leave();
}

TEST(QuicPeer, AClosedOneFallsSilentHoweverLongItsPeerGoesOn) {
  Simulation world;
  const Simulation::Flying packet = intercepted(world);
  q::Peer& server = *world.server.peer;
  server.close({Cause::local_close}, {}, world.now);
  TimePoint due = world.now;
  for (TimePoint now = world.now; now < world.now + 1min && due != never; now += 110ms) {
    server.receive(packet.path, packet.bytes, now);
    due = server.send(now);
  }
  EXPECT_EQ(due, never);
}

TEST(QuicPeer, OnlyANewAndGenuinePacketCountsAsHeard) {
  Simulation world;
  const Simulation::Flying packet = intercepted(world);
  q::Peer& server = *world.server.peer;
  const TimePoint before = server.heard();
  Bytes forged = packet.bytes;
  forged.back() ^= 1U;
  server.receive(packet.path, forged, world.now + 1s);
  EXPECT_EQ(server.heard(), before);
  server.receive(packet.path, packet.bytes, world.now + 2s);
  server.receive(packet.path, packet.bytes, world.now + 3s);
  EXPECT_EQ(server.heard(), world.now + 2s);
  EXPECT_FALSE(server.end());
}

}  // namespace
}  // namespace tickferry::test::quic
