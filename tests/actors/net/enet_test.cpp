#include <system_error>

#include "actors/net/enet_rig.hpp"
#include "support/system.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

struct Hosts {
  explicit Hosts(const EnetOptions& server_options = {}, const EnetOptions& client_options = {})
      : server{EnetHost::listen(loopback, 0, server_options)},
        client{EnetHost::client(loopback, client_options)} {}
  End connect() { return End{client.connect(loopback, server.port())}; }
  End accept() { return End{accept_one(server)}; }

  EnetHost server;
  EnetHost client;
};

TEST(Enet, ManyConnectionsKeepTheirOwnFrames) {
  Hosts hosts;
  std::vector<End> clients;
  std::vector<End> served;
  for (std::uint8_t number = 0; number < 100; ++number) clients.emplace_back(hosts.connect()).send({number});
  while (served.size() < clients.size()) {
    const End& end = served.emplace_back(hosts.accept());
    end.send(Bytes(5000, end.inlet->after(1).frames.at(0).at(0)));
  }
  for (std::uint8_t number = 0; number < 100; ++number) {
    EXPECT_TRUE(clients[number].inlet->after(1).frames == std::vector<Bytes>{Bytes(5000, number)});
  }
  EXPECT_EQ(hosts.server.accept(), nullptr);
}

TEST(Enet, AFullWindowRefusesAndCloseDeliversEverythingInOrder) {
  Hosts hosts{{}, {.window_frames = 4}};
  const End client = hosts.connect();
  const End served = hosts.accept();
  std::vector<Bytes> frames;
  std::size_t refusals = 0;
  for (std::uint8_t number = 0; number < 200; ++number) {
    frames.emplace_back(number % 50 == 49 ? 500'000 : 10, number);
    refusals += client.push(frames.back());
  }
  client.transport->close();
  const Heard heard = served.inlet->at_end();
  EXPECT_TRUE(heard.frames == frames);
  EXPECT_EQ(heard.ending, "closed");
  EXPECT_GT(refusals, 0U);
  EXPECT_GE(client.inlet->when_delivered().peak_backlog, 500'000U);
}

TEST(Enet, EveryReliabilityArrivesAndLeavesNoBacklog) {
  Hosts hosts;
  const End client = hosts.connect();
  const End served = hosts.accept();
  std::size_t count = 0;
  for (const Reliability reliability : {Reliability::unreliable, Reliability::unreliable_sequenced,
                                        Reliability::reliable, Reliability::reliable_ordered}) {
    const Bytes frame(3000, static_cast<std::uint8_t>(reliability));
    client.transport->send(frame, reliability);
    EXPECT_TRUE(served.inlet->after(++count).frames.back() == frame);
  }
  EXPECT_EQ(client.inlet->when_delivered().ending, "");
}

TEST(Enet, AFrameKeepsItsChannelAndReliabilityBeforeAndAfterStartAsInAMemoryPair) {
  Hosts hosts;
  auto [one, other] = make_memory_pair();
  const std::array<End, 2> senders{hosts.connect(), End{std::move(one)}};
  std::array<std::unique_ptr<Transport>, 2> receivers{accept_one(hosts.server), std::move(other)};
  const std::vector<std::pair<int, Reliability>> ways{{3, Reliability::reliable_ordered},
                                                      {1, Reliability::unreliable},
                                                      {2, Reliability::unreliable_sequenced}};
  for (std::size_t pair = 0; pair < senders.size(); ++pair) {
    const auto send = [&](std::size_t way) {
      senders[pair].transport->send_on(static_cast<std::uint8_t>(ways[way].first), Bytes{1},
                                       ways[way].second);
      senders[pair].inlet->when_delivered();
    };
    senders[pair].transport->barrier();
    send(0);
    const End receiver{std::move(receivers[pair])};
    send(1), send(2);
    EXPECT_EQ(receiver.inlet->after(3).ways, ways);
  }
}

TEST(Enet, FramesAndTheEndWaitForStart) {
  Hosts hosts;
  const End client = hosts.connect();
  client.send({1});
  client.send({2});
  client.transport->close();
  client.inlet->at_end();
  const Heard heard = hosts.accept().inlet->at_end();
  EXPECT_EQ(heard.frames, (std::vector<Bytes>{{1}, {2}}));
  EXPECT_EQ(heard.ending, "closed");
}

TEST(Enet, EarlyFramesAreBoundedInCountAndBytes) {
  for (const EnetOptions& options : {EnetOptions{.early_frames = 2}, EnetOptions{.early_bytes = 4}}) {
    Hosts hosts{options};
    const End client = hosts.connect();
    for (int frame = 0; frame < 3; ++frame) client.send({1, 2});
    EXPECT_THAT(client.inlet->at_end().ending, HasSubstr("dropped"));
    const Heard heard = hosts.accept().inlet->at_end();
    EXPECT_EQ(heard.frames.size(), 2U);
    EXPECT_THAT(heard.ending, HasSubstr("early_frames"));
  }
}

TEST(Enet, AFullAcceptQueueRefuses) {
  Hosts hosts{{.accept_queue = 1}};
  const End first = hosts.connect();
  first.send({1});
  first.inlet->when_delivered();
  EXPECT_THAT(hosts.connect().inlet->at_end().ending, HasSubstr("refused"));
}

TEST(Enet, AnOversizedFrameIsNeitherSentNorTakenIn) {
  ManualClock clock;
  ClockedHost server{undrained({.max_frame = 5000}), nullptr};
  ClockedHost caller{undrained(), &clock};
  const End client{caller.connect(loopback, server.port())};
  client.send(Bytes(5001));
  const End served{accept_one(server)};
  EXPECT_THROW(served.send(Bytes(5001)), Fault);
  step_until(clock, 10s, [&] { return client.inlet->has_ended(); });
  EXPECT_THAT(client.inlet->at_end().ending, HasSubstr("timeout"));
  EXPECT_EQ(client.inlet->when_delivered().backlog_at_end, 5001U);  // lost, and never shown as delivered
  EXPECT_TRUE(served.inlet->after(0).frames.empty());
}

TEST(Enet, AConnectionThatCannotBeMadeFails) {
  const EnetHost deaf = EnetHost::client(loopback);
  EnetHost patient = EnetHost::client(loopback, {.max_connections = 1, .timeout = 1h, .drain_timeout = 0ms});
  const End waiting{patient.connect(loopback, deaf.port())};
  const End surplus{patient.connect(loopback, deaf.port())};
  EXPECT_THAT(surplus.inlet->at_end().ending, HasSubstr("max_connections = 1"));

  ManualClock clock;
  const ClockedHost caller{undrained(), &clock};
  const End unanswered{caller.connect(loopback, deaf.port())};
  EXPECT_GE(step_until(clock, 1s, [&] { return unanswered.inlet->has_ended(); }), 10s);
  EXPECT_THAT(unanswered.inlet->at_end().ending, HasSubstr("no answer from 127.0.0.1:"));
}

TEST(Enet, AHostDeliversBeforeItGoesAndItsTransportsOutliveIt) {
  EnetHost server = EnetHost::listen(loopback, 0);
  std::vector<End> ends;
  {
    EnetHost client = EnetHost::client(loopback, {.drain_timeout = 60s});
    ends.emplace_back(client.connect(loopback, server.port()));
    ends.emplace_back(accept_one(server));
    ends[0].send(Bytes(300'000, 1));
  }
  EXPECT_EQ(ends[1].inlet->at_end().frames.size(), 1U);
  EXPECT_THAT(ends[0].inlet->at_end().ending, HasSubstr("destroyed"));
  EXPECT_TRUE(ends[0].send({1}));
  ends[0].transport->close();
}

TEST(Enet, BadAddressesOptionsAndBusyPortsAreNamed) {
  std::uint16_t port = 0;
  {
    EnetHost host = EnetHost::listen(loopback, 0);
    port = host.port();
    EXPECT_THAT([&] { EnetHost::listen(loopback, port); },
                testing::ThrowsMessage<std::system_error>(HasSubstr(":" + std::to_string(port))));
    EXPECT_THROW((void)host.connect("not an address", port), std::invalid_argument);
    EXPECT_THROW((void)host.connect(loopback, 0), std::invalid_argument);
  }
  EXPECT_EQ(EnetHost::listen(loopback, port).port(), port);
  EXPECT_THROW(EnetHost::listen("", 0), std::invalid_argument);
  EXPECT_THROW(EnetHost::listen(loopback, 0, {.max_connections = 4096}), std::invalid_argument);
}

TEST(Enet, ATransportThatIsDestroyedGoesOnReportingUntilThePeerHasItAll) {
  Hosts hosts;
  End client = hosts.connect();
  const End served = hosts.accept();
  client.send(Bytes(300'000, 1));
  client.transport.reset();
  const Heard heard = client.inlet->at_end();
  EXPECT_EQ(heard.ending, "closed");
  EXPECT_EQ(heard.backlog_at_end, 0U);
  EXPECT_EQ(served.inlet->at_end().frames.size(), 1U);
  EXPECT_TRUE(eventually([&] { return client.inlet.use_count() == 1; }));
}

TEST(Enet, PeersThatBothLeaveWithLargeFramesDoNotWaitForEachOther) {
  Hosts hosts;
  const std::array<End, 2> ends{hosts.connect(), hosts.accept()};
  for (const End& end : ends) end.send(Bytes(500'000, 1)), end.transport->close();
  for (const End& end : ends) EXPECT_EQ(end.inlet->at_end().ending, "closed");
}

TEST(Enet, NoChildProgramInheritsItsSocket) {
  const auto before = inheritable_descriptors();
  const Hosts hosts;
  EXPECT_EQ(inheritable_descriptors(), before);
}

}  // namespace
}  // namespace tickferry::test
