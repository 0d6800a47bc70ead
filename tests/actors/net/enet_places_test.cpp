// Who gets a place on an ENet host, and what the others are told.
#include <algorithm>

#include "actors/net/enet_rig.hpp"
#include "net/enet/parting.hpp"
#include "net/enet/slots.hpp"
#include "net/enet/socket.hpp"
#include "support/relay.hpp"

namespace tickferry::test {
namespace {

constexpr std::size_t all_slots = 4095;

ENetAddress address_at(const char* host, std::uint16_t port) {
  return detail::enet::to_enet(detail::Ipv4Address::parse(host, port));
}

/// ENet as it comes, which does nothing unless it is told to.
struct PlainEnet {
  explicit PlainEnet(const char* address, std::size_t slots = 1) {
    const ENetAddress own = address_at(address, 0);
    enet_initialize();
    host.reset(enet_host_create(&own, slots, 1, 0, 0));
  }
  ENetPeer& call(std::uint16_t port) const {
    const ENetAddress server = address_at(loopback, port);
    ENetPeer& peer = *enet_host_connect(host.get(), &server, 1, 0);
    enet_host_flush(host.get());
    return peer;
  }
  [[nodiscard]] ENetEventType next_event() const {
    ENetEvent event{};
    eventually([&] { return enet_host_service(host.get(), &event, 0) > 0; });
    return event.type;
  }

  detail::enet::SocketPtr host;
};

/// Returns its ending, which is empty if the host has taken it in.
std::string fate_of(const End& caller) {
  caller.send({1});
  return caller.inlet->when_delivered().ending;
}

const EnetOptions patient_host{.timeout = 1h, .drain_timeout = 0ms};

/// Wine sends from 127.0.0.1, whichever address of loopback a socket has.
bool loopback_has_two_machines() {
  EnetHost server = EnetHost::listen(loopback, 0, patient_host);
  EnetHost second = EnetHost::client("127.0.0.2", patient_host);
  const End caller{second.connect(loopback, server.port())};
  return accept_one(server)->describe_address().starts_with("127.0.0.2:");
}

TEST(EnetPlaces, AFullHostSaysSoInNoMoreBytesThanItWasAsked) {
  EnetHost server = EnetHost::listen(loopback, 0, {.max_connections = 1});
  EnetHost first = EnetHost::client(loopback);
  const End in{first.connect(loopback, server.port())};
  const End served{accept_one(server)};

  std::vector<std::size_t> sizes;
  {
    const Relay relay{server.port(), [&](std::string_view datagram) {
                        return sizes.push_back(datagram.size()), Relay::Delays{0us};
                      }};
    EnetHost second = EnetHost::client(loopback, patient_host);
    EXPECT_THAT(fate_of(End{second.connect(loopback, relay.port())}),
                HasSubstr("refused the connection: too_many_connections"));
  }
  EXPECT_THAT(sizes, testing::Each(testing::Le(sizes.at(0))));

  const PlainEnet plain{loopback};
  plain.call(server.port());
  EXPECT_EQ(plain.next_event(), ENET_EVENT_TYPE_DISCONNECT);
}

TEST(EnetPlaces, ATransportThatIsAbandonedUnopenedTellsItsPeerAndFreesItsPlace) {
  EnetHost server = EnetHost::listen(loopback, 0, {.max_connections = 1});
  EnetHost client = EnetHost::client(loopback);
  const End refused{client.connect(loopback, server.port())};
  const std::unique_ptr<Transport> transport = accept_one(server);
  transport->abandon(Cause::too_many_connections);
  EXPECT_THAT(refused.inlet->at_end().ending, HasSubstr("too_many_connections"));
  EXPECT_EQ(fate_of(End{client.connect(loopback, server.port())}), "");
}

TEST(EnetPlaces, AHostMayCallItself) {
  EnetHost host = EnetHost::listen(loopback, 0, patient_host);
  EXPECT_EQ(fate_of(End{host.connect(loopback, host.port())}), "");
}

TEST(EnetPlaces, PlainEnetIsToldToKeepItsDatagramsSmall) {
  const EnetHost server = EnetHost::listen(loopback, 0, patient_host);
  const PlainEnet plain{loopback};
  const ENetPeer& peer = plain.call(server.port());
  ASSERT_EQ(plain.next_event(), ENET_EVENT_TYPE_CONNECT);
  EXPECT_EQ(peer.mtu, 1252U);
}

TEST(EnetPlaces, ACallIsAnsweredAgainOnlyWhenItsCallerIsHeardAgain) {
  const EnetHost server = EnetHost::listen(loopback, 0, patient_host);
  const PlainEnet mute{loopback};
  mute.call(server.port());

  // The first answer is lost, and then the first receipt for one.
  const Relay relay{server.port(), [count = 0](std::string_view /*datagram*/) mutable {
                      ++count;
                      return count == 2 || count == 5 ? Relay::Delays{} : Relay::Delays{0us};
                    }};
  ManualClock clock;
  const ClockedHost client{patient_host, &clock};
  const End caller{client.connect(loopback, relay.port())};
  caller.send({1});
  step_until(clock, 20ms, [&] { return caller.inlet->after(0).backlog == 0; });
  EXPECT_FALSE(caller.inlet->has_ended());

  std::array<char, 100> bytes{};
  const auto has_answer = [&] { return recv(mute.host->socket, bytes.data(), sizeof bytes, 0) > 0; };
  EXPECT_TRUE(has_answer());
  EXPECT_FALSE(has_answer());
}

TEST(EnetPlaces, HalfOpenPeersAreShownToAdmitAndGiveWayToACrowdBehindOneAddress) {
  if (!loopback_has_two_machines()) GTEST_SKIP();
  std::atomic<std::size_t> asked = 0;
  EnetOptions options = patient_host;
  options.admit = [&](std::string_view /*address*/) { return ++asked, true; };
  const EnetHost server = EnetHost::listen(loopback, 0, options);
  const PlainEnet mute{"127.0.0.2", all_slots};
  for (std::size_t calls = 1; calls <= all_slots; ++calls) {
    mute.call(server.port());
    if (calls % 63 == 0) {  // so that no socket overflows
      ASSERT_TRUE(eventually([&] { return asked == calls; }));
    }
  }
  EnetHost school = EnetHost::client(loopback, patient_host);
  std::vector<End> pupils;
  while (pupils.size() < 300) pupils.emplace_back(school.connect(loopback, server.port()));
  for (const End& pupil : pupils) ASSERT_EQ(fate_of(pupil), "");
}

TEST(EnetPlaces, PeersOfOneAddressThatWaitForAcceptGiveWayToAnother) {
  if (!loopback_has_two_machines()) GTEST_SKIP();
  for (const EnetOptions& options : {EnetOptions{.max_connections = 4}, EnetOptions{.accept_queue = 4}}) {
    const EnetHost server = EnetHost::listen(loopback, 0, options);
    EnetHost greedy = EnetHost::client("127.0.0.2");
    EnetHost other = EnetHost::client(loopback);
    std::vector<End> ends;
    const auto join = [&](EnetHost& from) {
      return fate_of(ends.emplace_back(from.connect(loopback, server.port())));
    };
    for (int count = 0; count < 4; ++count) ASSERT_EQ(join(greedy), "");
    EXPECT_THAT(join(greedy), HasSubstr("too_many_connections"));
    for (std::size_t count = 0; count < 2; ++count) {
      EXPECT_EQ(join(other), "");
      EXPECT_THAT(ends[count].inlet->at_end().ending, HasSubstr("too_many_connections"));
    }
    EXPECT_THAT(join(other), HasSubstr("too_many_connections"));  // it has its half
  }
}

TEST(EnetPlaces, ByDefaultAllOfEnetsPlacesCanBeUsedAndTheLastStillGivesWay) {
  if (!loopback_has_two_machines()) GTEST_SKIP();
  EnetHost server = EnetHost::listen(loopback, 0, patient_host);
  EnetHost greedy = EnetHost::client("127.0.0.2", patient_host);
  std::vector<End> ends;
  while (ends.size() < all_slots) ends.emplace_back(greedy.connect(loopback, server.port())).send({1});
  for (const End& end : ends) ASSERT_EQ(end.inlet->when_delivered().ending, "");
  EnetHost more = EnetHost::client("127.0.0.2", patient_host);
  EXPECT_THAT(fate_of(End{more.connect(loopback, server.port())}), HasSubstr("too_many_connections"));
  EnetHost other = EnetHost::client(loopback, patient_host);
  EXPECT_EQ(fate_of(End{other.connect(loopback, server.port())}), "");
  std::vector<std::unique_ptr<Transport>> accepted;
  while (auto transport = server.accept()) accepted.push_back(std::move(transport));
  EXPECT_FALSE(accepted.front()->traits().nearly_full);
  EXPECT_TRUE(accepted.back()->traits().nearly_full);
}

struct EnetSlots : testing::Test {
  /// As ENet does when it is called.
  ENetPeer& take_call(enet_uint32 machine) {
    ENetPeer& slot = *slots.next();
    slot.state = ENET_PEER_STATE_ACKNOWLEDGING_CONNECT;
    slot.address = address_at(loopback, own_port);
    slots.add_half_open(slot, machine, now);
    return slot;
  }

  PlainEnet plain{loopback, 4};
  const std::uint16_t own_port = plain.host->address.port;
  detail::enet::Slots slots{*plain.host};
  detail::enet::Slots::TimePoint now;
};

TEST_F(EnetSlots, EnetVisitsOnlyThoseInUseAndAHalfOpenPeerEndsAtTheTimeout) {
  EXPECT_EQ(plain.host->peerCount, 0U);
  take_call(1);
  EXPECT_FALSE(slots.tidy(now + 499ms, 500ms));
  EXPECT_EQ(plain.host->peerCount, 1U);
  EXPECT_TRUE(slots.tidy(now + 500ms, 500ms));
  EXPECT_EQ(plain.host->peerCount, 0U);
}

TEST_F(EnetSlots, ASlotRestsForAWhileUnlessNoOtherIsFree) {
  ENetPeer& first = take_call(1);
  slots.remove_half_open(first);
  slots.release(first, detail::enet::parting_left, now);
  for (int count = 0; count < 3; ++count) EXPECT_NE(&take_call(1), &first);
  EXPECT_EQ(slots.next(), &first);
  slots.release(first, detail::enet::parting_left, now);
  slots.tidy(now + 1min, 500ms);
  EXPECT_EQ(plain.host->peerCount, 0U);
}

TEST_F(EnetSlots, AYoungHalfOpenPeerGivesWayOnlyIfItsMachineHasTheMost) {
  const ENetPeer& lone = take_call(1);
  const ENetPeer& oldest_of_three = take_call(2);
  take_call(2), take_call(2);
  EXPECT_EQ(slots.next(), nullptr);
  EXPECT_FALSE(slots.displace_half_open(2, now));
  EXPECT_TRUE(slots.displace_half_open(1, now));
  EXPECT_EQ(&take_call(3), &oldest_of_three);
  EXPECT_TRUE(slots.displace_half_open(100, now + 1s));
  EXPECT_EQ(slots.next(), &lone);
}

}  // namespace
}  // namespace tickferry::test
