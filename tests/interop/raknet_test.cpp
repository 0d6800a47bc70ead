// RakNetHost against a bare RakNet client, and against datagrams that are written by hand. isolated.sh runs
// it.
#include "tickferry/raknet.hpp"

#include <MessageIdentifiers.h>
#include <RakPeerInterface.h>
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <system_error>
#include <thread>

#include "fuzz/raknet_wire.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"
#include "support/wall_clock.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using testing::HasSubstr;
using testing::ThrowsMessage;

Bytes frame_of(std::size_t size, std::uint8_t filler) {
  Bytes frame(size, filler);
  frame.at(0) = 0xfe;
  return frame;
}

class Client {
 public:
  explicit Client(std::uint16_t port, int protocol = 11) {
    RakNet::SocketDescriptor socket{0, "127.0.0.1"};
    peer_->SetProtocolVersion(protocol);
    EXPECT_EQ(peer_->Startup(1, &socket, 1), RakNet::RAKNET_STARTED);
    EXPECT_EQ(peer_->Connect("127.0.0.1", port, nullptr, 0), RakNet::CONNECTION_ATTEMPT_STARTED);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { RakNet::RakPeerInterface::DestroyInstance(peer_); }

  /// Collects frames until RakNet reports `event`.
  bool await(DefaultMessageIDTypes event) {
    return eventually([&] {
      while (RakNet::Packet* message = peer_->Receive()) {
        Bytes bytes(message->data, message->data + message->length);
        peer_->DeallocatePacket(message);
        if (bytes[0] == event) return true;
        if (bytes[0] == 0xfe) frames.push_back(std::move(bytes));
      }
      return false;
    });
  }
  void send(const Bytes& frame, PacketReliability reliability = RELIABLE_ORDERED, char channel = 0) {
    peer_->Send(text_of(frame).data(), static_cast<int>(frame.size()), HIGH_PRIORITY, reliability, channel,
                RakNet::UNASSIGNED_SYSTEM_ADDRESS, true);
  }
  [[nodiscard]] std::string address() const {
    return "127.0.0.1:" + std::to_string(peer_->GetMyBoundAddress().GetPort());
  }
  void leave() { peer_->Shutdown(10'000); }
  void vanish() { peer_->Shutdown(0); }

  std::vector<Bytes> frames;

 private:
  RakNet::RakPeerInterface* peer_ = RakNet::RakPeerInterface::GetInstance();
};

/// Sends only what it is told to, and acknowledges nothing.
class HandClient {
 public:
  explicit HandClient(std::uint16_t port, const char* from = "127.0.0.1") {
    const sockaddr_in own{AF_INET, 0, {inet_addr(from)}, {}};
    const sockaddr_in server{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(bind(socket_, reinterpret_cast<const sockaddr*>(&own), sizeof own), 0);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server), 0);
  }
  HandClient(const HandClient&) = delete;
  HandClient& operator=(const HandClient&) = delete;
  ~HandClient() { close(socket_); }

  void put(const Bytes& datagram) const { ::send(socket_, datagram.data(), datagram.size(), 0); }
  void send(test::WireMessage message) {
    message.number = messages_++;
    put(test::wire_datagram(datagrams_++, {message}));
  }
  /// The first datagram that fits.
  Bytes await(const std::function<bool(const Bytes&)>& fits) const {
    Bytes bytes;
    EXPECT_TRUE(eventually([&] {
      for (ssize_t size = 0;
           bytes.resize(2048), (size = recv(socket_, bytes.data(), 2048, MSG_DONTWAIT)) > 0;) {
        bytes.resize(static_cast<std::size_t>(size));
        if (fits(bytes)) return true;
      }
      return false;
    }));
    return bytes;
  }
  /// What the server answers.
  int knock() const {
    put(test::wire_knock(1400));
    return await([](const Bytes& bytes) { return bytes[0] < 0x80; })[0];
  }
  void finish_joining() {
    send({.body = Bytes(18, ID_CONNECTION_REQUEST)});
    send({.body = {ID_NEW_INCOMING_CONNECTION}});
  }
  /// Returns when the server has read all that was sent before.
  Bytes list() const {
    put(test::wire_list_ping());
    return await([](const Bytes& bytes) { return bytes[0] == ID_UNCONNECTED_PONG; });
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  std::uint32_t datagrams_ = 0;
  std::uint32_t messages_ = 0;
};

/// Read the plain members once `ended` is set.
struct RecordingInlet : Inlet {
  FeedResult feed(ByteView frame) override {
    frames.emplace_back(frame.begin(), frame.end());
    ++fed;
    wake();
    return FeedResult::accepted;
  }
  FeedResult feed_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    return ways.emplace_back(channel, reliability), feed(frame);
  }
  void closed() override { failed({}); }
  void failed(std::string_view what) override { failure = what, backlog_at_end = backlog, ended = true; }
  void writable() override { may_retry = true; }
  void set_backlog(std::size_t bytes) override { backlog = bytes; }
  void set_quality(double rtt_seconds, double /*loss*/) override { rtt = rtt_seconds; }

  std::atomic<double> rtt = 0;
  std::atomic<int> fed = 0;
  std::function<void()> wake = [] {};
  std::vector<Bytes> frames;
  std::vector<std::pair<int, Reliability>> ways;
  std::string failure;
  std::size_t backlog_at_end = 0;
  std::atomic<bool> ended = false;
  std::atomic<bool> may_retry = false;
  std::atomic<std::size_t> backlog = 0;
};

class RakNetTransport : public testing::Test {
 protected:
  void listen(const RakNetOptions& options) {
    host = std::make_unique<RakNetHost>(RakNetHost::listen("127.0.0.1", 0, options));
  }
  std::unique_ptr<Transport> join(HandClient& peer) {
    EXPECT_EQ(peer.knock(), ID_OPEN_CONNECTION_REPLY_2);
    peer.finish_joining();
    peer.list();
    return host->accept();
  }
  /// A frame of the client's still arrives, and its connection ends in order.
  void expect_client_is_served() {
    transport->start(inlet);
    client->send(frame_of(5000, 1));
    client->leave();
    ASSERT_TRUE(ends());
    EXPECT_EQ(inlet->frames, std::vector<Bytes>{frame_of(5000, 1)});
    EXPECT_EQ(inlet->failure, "");
  }
  void connect(const RakNetOptions& options = {}) {
    listen(options);
    client = std::make_unique<Client>(host->port());
    ASSERT_TRUE(client->await(ID_CONNECTION_REQUEST_ACCEPTED));
    ASSERT_TRUE(eventually([&] { return (transport = host->accept()) != nullptr; }));
  }
  bool ends() {
    return eventually([&] { return inlet->ended.load(); });
  }
  bool send(const Bytes& frame) { return transport->send(frame, Reliability::reliable_ordered); }

  std::shared_ptr<RecordingInlet> inlet = std::make_shared<RecordingInlet>();
  std::unique_ptr<Client> client;
  std::unique_ptr<RakNetHost> host;
  std::unique_ptr<Transport> transport;
};

TEST_F(RakNetTransport, KnowsThePeersAddressAndRoundTrip) {
  ASSERT_NO_FATAL_FAILURE(connect());
  EXPECT_EQ(transport->describe_address(), client->address());
  EXPECT_TRUE(transport->traits().for_bedrock);
  transport->start(inlet);
  EXPECT_TRUE(eventually([&] { return inlet->rtt > 0; }));
}

TEST_F(RakNetTransport, ARefusedAddressNeverReachesAccept) {
  std::promise<std::string> asked;
  RakNetHost picky = RakNetHost::listen("127.0.0.1", 0, {.admit = [&](std::string_view address) {
                                          asked.set_value(std::string{address});
                                          return false;
                                        }});
  Client refused{picky.port()};
  ASSERT_TRUE(refused.await(ID_CONNECTION_BANNED));
  EXPECT_EQ(asked.get_future().get(), refused.address());
  EXPECT_EQ(picky.accept(), nullptr);
}

TEST_F(RakNetTransport, EarlyFramesComeBeforeTheRemoteClose) {
  ASSERT_NO_FATAL_FAILURE(connect());
  const std::vector<Bytes> sent{frame_of(1, 0), frame_of(100'000, 1), frame_of(9, 2)};
  for (const Bytes& frame : sent) client->send(frame);
  client->leave();
  transport->start(inlet);
  ASSERT_TRUE(ends());
  EXPECT_EQ(inlet->frames, sent);
  EXPECT_EQ(inlet->failure, "");
}

TEST_F(RakNetTransport, TooManyEarlyFramesFailTheConnection) {
  ASSERT_NO_FATAL_FAILURE(connect({.early_frames = 2}));
  for (int count = 0; count < 3; ++count) client->send(frame_of(5, 0));
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  transport->start(inlet);
  ASSERT_TRUE(ends());
  EXPECT_THAT(inlet->failure, HasSubstr("early_frames = 2"));
}

TEST_F(RakNetTransport, FullWindowRefusesThenReopensAndCloseDeliversAll) {
  ASSERT_NO_FATAL_FAILURE(connect({.window_bytes = 10'000}));
  transport->start(inlet);
  std::vector<Bytes> sent;
  int refusals = 0;
  for (std::uint8_t index = 0; index < 20; ++index) {
    sent.push_back(frame_of(20'000, index));
    for (; !send(sent.back()); ++refusals) {
      ASSERT_TRUE(eventually([&] { return inlet->may_retry.exchange(false); }));
    }
    EXPECT_LT(inlet->backlog, 30'000U);
  }
  transport->close();
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  EXPECT_EQ(client->frames, sent);
  EXPECT_GT(refusals, 0);
}

TEST_F(RakNetTransport, BacklogReturnsToZero) {
  ASSERT_NO_FATAL_FAILURE(connect());
  transport->start(inlet);
  ASSERT_TRUE(send(frame_of(100'000, 1)));
  EXPECT_TRUE(eventually([&] { return inlet->backlog == 0; }));
  EXPECT_FALSE(inlet->ended);
  transport->close();
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  EXPECT_TRUE(client->frames == std::vector<Bytes>{frame_of(100'000, 1)});
}

TEST_F(RakNetTransport, SilentPeerFailsAndNamesTheTimeout) {
  ASSERT_NO_FATAL_FAILURE(connect({.timeout = 2s}));
  transport->start(inlet);
  client->vanish();
  ASSERT_TRUE(send(frame_of(5, 0)));
  ASSERT_TRUE(ends());
  EXPECT_THAT(inlet->failure, HasSubstr("timeout = 2000 ms"));
  EXPECT_GT(inlet->backlog_at_end, 0U);
  EXPECT_TRUE(eventually([&] { return inlet->backlog == 0; }));
}

TEST_F(RakNetTransport, DestroyedHostDeliversAndItsTransportFails) {
  ASSERT_NO_FATAL_FAILURE(connect({.drain_timeout = 20s}));
  transport->start(inlet);
  ASSERT_TRUE(send(frame_of(50'000, 7)));
  host.reset();
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  EXPECT_EQ(client->frames, std::vector<Bytes>{frame_of(50'000, 7)});
  EXPECT_THAT(inlet->failure, HasSubstr("destroyed"));
  EXPECT_TRUE(send(frame_of(5, 0)));
}

TEST_F(RakNetTransport, AClosedTransportReportsItsBacklogUntilThePeerHasItAll) {
  ASSERT_NO_FATAL_FAILURE(connect());
  transport->start(inlet);
  ASSERT_TRUE(send(frame_of(300'000, 1)));
  transport.reset();
  ASSERT_TRUE(ends());
  EXPECT_EQ(inlet->backlog_at_end, 0U);
}

TEST_F(RakNetTransport, TheGameThreadGoesOnWhileTheInletWakesTheHost) {
  ASSERT_NO_FATAL_FAILURE(connect());
  inlet->wake = [&] {
    std::thread{[&] {
      EXPECT_EQ(host->accept(), nullptr);
      send(frame_of(5, 1));
      transport->close();
    }}.join();
  };
  transport->start(inlet);
  client->send(frame_of(5, 0));
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  EXPECT_EQ(client->frames, std::vector<Bytes>{frame_of(5, 1)});
}

TEST_F(RakNetTransport, AStepOfTheWallClockDropsNobody) {
  ASSERT_NO_FATAL_FAILURE(connect());
  transport->start(inlet);
  for (const long step : {15L, 15L, 15L, -600L, 15L}) {
    ASSERT_TRUE(send(frame_of(200'000, 1)));
    ASSERT_TRUE(eventually([&] { return inlet->backlog < 200'000 || inlet->ended; }));
    test::wall_clock_offset_seconds += step;
    ASSERT_TRUE(eventually([&] { return inlet->backlog == 0; }));
    ASSERT_FALSE(inlet->ended);
  }
}

TEST(RakNetListening, NoChildProgramInheritsItsSocket) {
  const auto before = test::inheritable_descriptors();
  const auto host = RakNetHost::listen("127.0.0.1", 0);
  EXPECT_EQ(test::inheritable_descriptors(), before);
}

TEST_F(RakNetTransport, RefusesFramesThatRakNetCannotCarry) {
  ASSERT_NO_FATAL_FAILURE(connect({.max_frame = 100}));
  EXPECT_THAT([&] { send(frame_of(101, 0)); }, ThrowsMessage<Fault>(HasSubstr("max_frame = 100")));
  EXPECT_THAT([&] { send({ID_DISCONNECTION_NOTIFICATION}); }, ThrowsMessage<Fault>(HasSubstr("first byte")));
}

TEST_F(RakNetTransport, AWrongCountOfPiecesCostsOnlyItsSender) {
  ASSERT_NO_FATAL_FAILURE(connect({.drain_timeout = 0ms}));
  for (const std::uint32_t count : {100'000'000U, UINT32_MAX}) {
    HandClient peer{host->port()};
    const auto heard = std::make_shared<RecordingInlet>();
    const auto odd = join(peer);
    odd->start(heard);
    peer.send({.body = frame_of(1000, 0), .pieces = count});
    ASSERT_TRUE(eventually([&] { return heard->ended.load(); }));
    EXPECT_THAT(heard->failure, HasSubstr("RakNetOptions::max_frame"));
  }
  expect_client_is_served();
}

TEST_F(RakNetTransport, AReceiptForEveryDatagramStallsNobody) {
  ASSERT_NO_FATAL_FAILURE(connect({.drain_timeout = 0ms}));
  HandClient peer{host->port()};
  const auto odd = join(peer);
  peer.put(test::wire_receipts(test::wire_missing, 0, 0xffffff));
  expect_client_is_served();
}

TEST_F(RakNetTransport, AFrameOfTheLargestSizeArrivesAndALargerOneFails) {
  ASSERT_NO_FATAL_FAILURE(connect({.max_frame = 300'000}));
  transport->start(inlet);
  client->send(frame_of(300'000, 1));
  client->send(frame_of(1, 0));
  ASSERT_TRUE(eventually([&] { return inlet->fed == 2; }));
  client->send(frame_of(300'001, 2));
  ASSERT_TRUE(ends());
  EXPECT_TRUE(inlet->frames.at(0) == frame_of(300'000, 1));
  EXPECT_THAT(inlet->failure, HasSubstr("max_frame = 300000"));
  EXPECT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
}

TEST_F(RakNetTransport, ThePeerWithMostIncompleteGoesWhenAllHoldTooMuch) {
  ASSERT_NO_FATAL_FAILURE(connect({.drain_timeout = 0ms, .total_waiting_bytes = 40'000}));
  HandClient hoarder{host->port()};
  HandClient modest{host->port()};
  const auto heard = std::make_shared<RecordingInlet>();
  const auto hoarding = join(hoarder);
  const auto other = join(modest);
  hoarding->start(heard);
  for (std::uint32_t piece = 0; piece < 25; ++piece)
    hoarder.send({.body = frame_of(1000, 0), .pieces = 100, .piece = piece});
  hoarder.list();
  EXPECT_FALSE(heard->ended);
  for (std::uint32_t piece = 0; piece < 10; ++piece)
    modest.send({.body = frame_of(1000, 0), .pieces = 100, .piece = piece});
  ASSERT_TRUE(eventually([&] { return heard->ended.load(); }));
  EXPECT_THAT(heard->failure, HasSubstr("total_waiting_bytes = 40000"));
  EXPECT_EQ(modest.knock(), ID_ALREADY_CONNECTED);
  expect_client_is_served();
}

TEST_F(RakNetTransport, PeersThatNeverConnectedGoBeforeAPlayerWhoHoldsMore) {
  listen({.drain_timeout = 0ms, .total_waiting_bytes = 40'000});
  HandClient player{host->port()};
  transport = join(player);
  transport->start(inlet);
  HandClient stranger{host->port()};
  ASSERT_EQ(stranger.knock(), ID_OPEN_CONNECTION_REPLY_2);
  for (std::uint32_t piece = 0; piece < 10; ++piece)
    stranger.send({.body = frame_of(1000, 0), .pieces = 100, .piece = piece});
  stranger.list();
  for (std::uint32_t piece = 0; piece < 25; ++piece)
    player.send({.body = frame_of(1000, 0), .pieces = 100, .piece = piece});
  stranger.await([](const Bytes& bytes) { return bytes.back() == ID_DISCONNECTION_NOTIFICATION; });
  EXPECT_EQ(player.knock(), ID_ALREADY_CONNECTED);
}

TEST_F(RakNetTransport, AStrayMessageCostsNeitherItsSenderNorItsNeighbours) {
  ASSERT_NO_FATAL_FAILURE(connect({.drain_timeout = 0ms}));
  HandClient neighbour{host->port()};
  ASSERT_EQ(neighbour.knock(), ID_OPEN_CONNECTION_REPLY_2);
  neighbour.send({.body = Bytes(9, ID_CONNECTED_PING)});
  neighbour.send({.body = frame_of(5, 0)});
  EXPECT_NE(join(neighbour), nullptr);
  expect_client_is_served();
}

TEST_F(RakNetTransport, AnAbandonedConnectionGetsItsLastWord) {
  ASSERT_NO_FATAL_FAILURE(connect());
  transport->start(inlet);
  ASSERT_TRUE(send(frame_of(5, 1)));
  transport->abandon(Cause::too_many_connections);
  ASSERT_TRUE(client->await(ID_DISCONNECTION_NOTIFICATION));
  EXPECT_EQ(client->frames, std::vector<Bytes>{frame_of(5, 1)});
}

TEST_F(RakNetTransport, AnAbandonedBacklogIsGivenUpAndItsPlaceIsFree) {
  listen({.max_connections = 1, .timeout = 1h, .drain_timeout = 0ms});
  HandClient peer{host->port()};
  transport = join(peer);
  transport->start(inlet);
  ASSERT_TRUE(send(frame_of(500'000, 1)));
  transport->abandon(Cause::local_close);
  peer.await(
      [](const Bytes& bytes) { return bytes.size() == 8 && bytes[7] == ID_DISCONNECTION_NOTIFICATION; });
  ASSERT_TRUE(ends());
  EXPECT_GT(inlet->backlog_at_end, 0U);
  EXPECT_TRUE(Client{host->port()}.await(ID_CONNECTION_REQUEST_ACCEPTED));
}

TEST_F(RakNetTransport, APeerThatTalksButAcknowledgesNothingTimesOut) {
  listen({.timeout = 300ms});
  std::optional<HandClient> peer;
  // A thread that is held up can miss that timeout while it joins.
  ASSERT_TRUE(eventually([&] { return (transport = join(peer.emplace(host->port()))) != nullptr; }));
  transport->start(inlet);
  ASSERT_TRUE(eventually([&] {
    peer->send({.body = Bytes(9, ID_CONNECTED_PING)});
    return inlet->ended.load();
  }));
  EXPECT_THAT(inlet->failure, HasSubstr("timeout = 300 ms"));
}

TEST_F(RakNetTransport, AHalfOpenPeerIsShownToAdmitAndHasTheTimeout) {
  std::atomic<int> asked = 0;
  listen({.timeout = 200ms, .admit = [&](std::string_view /*address*/) { return ++asked != 0; }});
  const HandClient peer{host->port()};
  ASSERT_EQ(peer.knock(), ID_OPEN_CONNECTION_REPLY_2);
  EXPECT_EQ(asked, 1);
  peer.await([](const Bytes& bytes) { return bytes.back() == ID_DISCONNECTION_NOTIFICATION; });
  ASSERT_EQ(peer.knock(), ID_OPEN_CONNECTION_REPLY_2);
  EXPECT_EQ(asked, 2);
  host.reset();
}

TEST_F(RakNetTransport, HalfOpenPeersOfOneAddressKeepNobodyOut) {
  listen({.max_connections = 2, .timeout = 1h, .drain_timeout = 0ms});
  HandClient slow{host->port(), "127.0.0.2"};
  ASSERT_EQ(slow.knock(), ID_OPEN_CONNECTION_REPLY_2);
  for (int count = 0; count < 1500; ++count) {
    const HandClient passer_by{host->port()};
    passer_by.put(test::wire_knock(1400));
    if (count % 50 == 0) passer_by.list();
  }
  slow.list();
  slow.finish_joining();
  slow.list();
  transport = host->accept();
  ASSERT_NE(transport, nullptr);
  EXPECT_THAT(transport->describe_address(), HasSubstr("127.0.0.2:"));
  EXPECT_TRUE(Client{host->port()}.await(ID_CONNECTION_REQUEST_ACCEPTED));
}

TEST_F(RakNetTransport, HundredsBehindOneAddressConnectAtOnce) {
  listen({.timeout = 1h, .drain_timeout = 0ms});
  std::deque<HandClient> players;
  for (int count = 0; count < 400; ++count)
    ASSERT_EQ(players.emplace_back(host->port()).knock(), ID_OPEN_CONNECTION_REPLY_2);
  std::vector<std::unique_ptr<Transport>> joined;
  for (HandClient& player : players) {
    player.finish_joining();
    player.list();
    ASSERT_NE(joined.emplace_back(host->accept()), nullptr);
  }
}

TEST_F(RakNetTransport, AServerListGetsThePingReply) {
  listen({});
  host->set_ping_reply("MCPE;");
  const Bytes pong = HandClient{host->port()}.list();
  EXPECT_EQ(text_of(pong).substr(33), std::string_view("\0\5MCPE;", 7));
}

TEST_F(RakNetTransport, AFrameKeepsItsChannelAndReliability) {
  connect();
  transport->start(inlet);
  client->send(frame_of(5000, 1), RELIABLE_ORDERED, 3);
  client->send(frame_of(2, 1), UNRELIABLE_SEQUENCED, 2);
  client->send(frame_of(2, 1), UNRELIABLE);
  client->send(frame_of(2, 1), RELIABLE);
  ASSERT_TRUE(eventually([&] { return inlet->fed == 4; }));
  EXPECT_THAT(inlet->ways, testing::UnorderedElementsAre(std::pair{3, Reliability::reliable_ordered},
                                                         std::pair{2, Reliability::unreliable_sequenced},
                                                         std::pair{0, Reliability::unreliable},
                                                         std::pair{0, Reliability::reliable}));
}

TEST(RakNetListening, AUrlTakesBedrocksFramesHasAStatusAndCanStopAccepting) {
  Runtime runtime{Config::parse("network.async = false\nlisteners.players.url = 'raknet://127.0.0.1:0'")};
  Endpoint& game = runtime.endpoint();
  std::string heard;
  game.on_packet([&](const Connection&, Packet packet) { heard = text_of(packet.bytes()); });
  const Listener door = runtime.listener("players");
  door.set_status("MCPE;a name");
  EXPECT_THAT(std::string{text_of(HandClient{door.port()}.list())}, testing::EndsWith("MCPE;a name"));

  Client player{door.port()};
  ASSERT_TRUE(player.await(ID_CONNECTION_REQUEST_ACCEPTED));
  ASSERT_TRUE(eventually([&] { return game.drain(), runtime.snapshot().opened == 1; }));
  door.stop_accepting();
  EXPECT_EQ(HandClient{door.port()}.knock(), ID_NO_FREE_INCOMING_CONNECTIONS);
  player.send({0xfe, 2, 'h', 'i'});
  EXPECT_TRUE(eventually([&] { return game.drain(), heard == "hi"; }));
  EXPECT_EQ(runtime.snapshot().listeners.at(0).refused, 1U);
  EXPECT_THAT([&] { game.connect(door.url()); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("can only listen")));
}

TEST(RakNetListening, TurnsPeersAwayAtItsLimits) {
  auto one_place = RakNetHost::listen("127.0.0.1", 0, {.max_connections = 1, .drain_timeout = 0ms});
  EXPECT_TRUE(Client(one_place.port(), 10).await(ID_INCOMPATIBLE_PROTOCOL_VERSION));
  Client first{one_place.port()};
  ASSERT_TRUE(first.await(ID_CONNECTION_REQUEST_ACCEPTED));
  std::unique_ptr<Transport> taken;
  ASSERT_TRUE(eventually([&] { return (taken = one_place.accept()) != nullptr; }));
  EXPECT_TRUE(Client{one_place.port()}.await(ID_NO_FREE_INCOMING_CONNECTIONS));

  const auto no_queue = RakNetHost::listen("127.0.0.1", 0, {.accept_queue = 0});
  EXPECT_TRUE(Client{no_queue.port()}.await(ID_DISCONNECTION_NOTIFICATION));
}

TEST(RakNetListening, NamesWhatIsWrongAndPrintsNothing) {
  auto host = RakNetHost::listen("127.0.0.1", 0);
  testing::internal::CaptureStdout();
  EXPECT_THAT([&] { RakNetHost::listen("127.0.0.1", host.port()); },
              ThrowsMessage<std::system_error>(HasSubstr(std::to_string(host.port()) + ": Address")));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_THAT([] { RakNetHost::listen("localhost", 0); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("numeric")));
  EXPECT_THAT([] { RakNetHost::listen("127.0.0.1", 0, {.max_connections = 0}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("max_connections")));
  EXPECT_THROW(host.set_ping_reply(std::string(398, 'x')), std::invalid_argument);
}

}  // namespace
}  // namespace tickferry
