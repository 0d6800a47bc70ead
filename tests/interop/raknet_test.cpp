// RakNetHost against a bare RakNet client. isolated.sh runs it.
#include "tickferry/raknet.hpp"

#include <MessageIdentifiers.h>
#include <RakPeerInterface.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <future>
#include <system_error>
#include <thread>

#include "support/system.hpp"
#include "support/wall_clock.hpp"

namespace tickferry {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Condition>
bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);  // RakNet has no way to wait for a message
  }
  return true;
}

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
  void send(const Bytes& frame) {
    peer_->Send(text_of(frame).data(), static_cast<int>(frame.size()), HIGH_PRIORITY, RELIABLE_ORDERED, 0,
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

/// Read the plain members once `ended` is set.
struct RecordingInlet : Inlet {
  FeedResult feed(ByteView frame) override {
    frames.emplace_back(frame.begin(), frame.end());
    wake();
    return FeedResult::accepted;
  }
  void closed() override { failed({}); }
  void failed(std::string_view what) override { failure = what, backlog_at_end = backlog, ended = true; }
  void writable() override { may_retry = true; }
  void set_backlog(std::size_t bytes) override { backlog = bytes; }
  void set_quality(double rtt_seconds, double /*loss*/) override { rtt = rtt_seconds; }

  std::atomic<double> rtt = 0;
  std::function<void()> wake = [] {};
  std::vector<Bytes> frames;
  std::string failure;
  std::size_t backlog_at_end = 0;
  std::atomic<bool> ended = false;
  std::atomic<bool> may_retry = false;
  std::atomic<std::size_t> backlog = 0;
};

class RakNetTransport : public testing::Test {
 protected:
  void connect(const RakNetOptions& options = {}) {
    host.reset(new RakNetHost{RakNetHost::listen("127.0.0.1", 0, options)});  // NOLINT: it cannot be moved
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
  ASSERT_TRUE(refused.await(ID_DISCONNECTION_NOTIFICATION));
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
  ASSERT_NO_FATAL_FAILURE(connect({.timeout = 5s}));
  transport->start(inlet);
  client->vanish();
  ASSERT_TRUE(send(frame_of(5, 0)));
  ASSERT_TRUE(ends());
  EXPECT_THAT(inlet->failure, HasSubstr("timeout = 5000 ms"));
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

TEST(RakNetListening, TurnsPeersAwayAtItsLimits) {
  const auto one_place = RakNetHost::listen("127.0.0.1", 0, {.max_connections = 1});
  EXPECT_TRUE(Client(one_place.port(), 10).await(ID_INCOMPATIBLE_PROTOCOL_VERSION));
  Client first{one_place.port()};
  ASSERT_TRUE(first.await(ID_CONNECTION_REQUEST_ACCEPTED));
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
