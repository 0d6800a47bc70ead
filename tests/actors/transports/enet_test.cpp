#include "tickferry/enet.hpp"

#include <gmock/gmock.h>

#include <condition_variable>
#include <mutex>
#include <system_error>

#include "support/eventually.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* loopback = "127.0.0.1";

struct Heard {
  std::vector<Bytes> frames;
  std::string ending;  // "closed", or the failure
  std::size_t backlog = 0;
  std::size_t peak_backlog = 0;
  std::size_t backlog_at_end = 0;
  std::size_t writables = 0;
};

class Recorder final : public Inlet {
 public:
  FeedResult feed(ByteView frame) override {
    update([&] { heard_.frames.emplace_back(frame.begin(), frame.end()); });
    return FeedResult::accepted;
  }
  void closed() override { failed("closed"); }
  void failed(std::string_view what) override {
    update([&] {
      heard_.ending += what;
      heard_.backlog_at_end = heard_.backlog;
    });
  }
  void writable() override {
    update([&] { ++heard_.writables; });
  }
  void set_backlog(std::size_t bytes) override {
    update([&] { heard_.peak_backlog = std::max(heard_.peak_backlog, heard_.backlog = bytes); });
  }

  template <class Condition>
  Heard when(const Condition& condition) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, 60s, [&] { return condition(heard_); }))
      throw std::runtime_error{"timed out"};
    return heard_;
  }
  Heard at_end() {
    return when([](const Heard& heard) { return !heard.ending.empty(); });
  }
  Heard after(std::size_t frames) {
    return when([&](const Heard& heard) { return heard.frames.size() >= frames; });
  }
  Heard when_delivered() {
    return when([](const Heard& heard) { return heard.backlog == 0; });
  }

 private:
  template <class Change>
  void update(const Change& change) {
    const std::lock_guard lock{mutex_};
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Heard heard_;
};

struct End {
  explicit End(std::unique_ptr<Transport> given) : transport{std::move(given)} { transport->start(inlet); }
  bool send(const Bytes& frame) const { return transport->send(frame, Reliability::reliable_ordered); }

  std::shared_ptr<Recorder> inlet = std::make_shared<Recorder>();
  std::unique_ptr<Transport> transport;
};

std::unique_ptr<Transport> accept_one(EnetHost& host) {
  std::unique_ptr<Transport> transport;
  if (!eventually([&] { return (transport = host.accept()) != nullptr; }))
    throw std::runtime_error{"nobody came"};
  return transport;
}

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
    while (!client.send(frames.back())) {
      ++refusals;
      client.inlet->when([&](const Heard& heard) { return heard.writables >= refusals; });
    }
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
  Hosts hosts{{.max_frame = 5000}, {.timeout = 1s}};
  const End client = hosts.connect();
  const End served = hosts.accept();
  EXPECT_THROW(served.send(Bytes(5001)), Fault);
  client.send(Bytes(5001));
  EXPECT_THAT(client.inlet->at_end().ending, HasSubstr("timeout"));
  EXPECT_EQ(client.inlet->when_delivered().backlog_at_end, 5001U);  // lost, and never shown as delivered
  EXPECT_TRUE(served.inlet->after(0).frames.empty());
}

TEST(Enet, AConnectionThatCannotBeMadeFails) {
  const EnetHost deaf = EnetHost::client(loopback);
  EnetHost client = EnetHost::client(loopback, {.max_connections = 1, .timeout = 500ms});
  const End unanswered{client.connect(loopback, deaf.port())};
  const End surplus{client.connect(loopback, deaf.port())};
  EXPECT_THAT(surplus.inlet->at_end().ending, HasSubstr("max_connections = 1"));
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

}  // namespace
}  // namespace tickferry::test
