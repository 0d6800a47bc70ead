// The adapter in the stand-in host. The clients use tickferry's own Bedrock codec, and the host its own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <list>

#include "adapter.hpp"
#include "stand_in_host.hpp"
#include "support/paths.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// Logs in by itself as the answers come, and keeps the packets that follow.
class Client final : Transport {
 public:
  explicit Client(std::uint8_t number) {
    key.fill(number);
    say("settings");
  }

  void say(const std::string& packet) {
    chain_.send(bytes_of(packet));
    chain_.flush();
  }
  void listen() {
    while (const auto bytes = chain_.receive()) {
      const std::string packet{text_of(*bytes)};
      if (packet == "settings") {
        chain_.enable_compression({});
        say("login");
      } else if (packet == "login") {
        chain_.enable_encryption(Cipher::bedrock_ctr, key);
        say("ready");
        ready = true;
      } else if (packet != "ready") {
        heard.push_back(packet);
      }
    }
  }

  const std::shared_ptr<host::Socket> socket = std::make_shared<host::Socket>();
  Key key{};
  bool ready = false;
  std::vector<std::string> heard;

 private:
  [[nodiscard]] TransportTraits traits() const override { return {.polled = true}; }
  bool send(ByteView frame, Reliability) override {
    socket->to_server.push(std::string{text_of(frame)});
    return true;
  }
  std::optional<ByteView> receive() override {
    frame_ = socket->to_client.pop();
    return frame_ ? std::optional{bytes_of(*frame_)} : std::nullopt;
  }

  std::optional<std::string> frame_;
  Chain chain_{*this, {.side = Side::client}};
};

struct Setting {
  const char* name;
  bool async;
  bool thread_safe_send;
};

class Splice : public testing::TestWithParam<Setting> {
 protected:
  static Config config() {
    Config config{.network = {.async = GetParam().async, .threads = 3}, .log = {LogLevel::off}};
    config.limits.max_batch = 4 * Limits::MiB;
    config.limits.handshake_timeout = 5min;
    return config;
  }

  Client& connect() {
    Client& client = clients.emplace_back(static_cast<std::uint8_t>(clients.size()));
    host::Player& player =
        players.emplace_back(client.socket, client.key, referee, GetParam().thread_safe_send);
    player.top = std::make_shared<splice_example::SplicedPeer>(game, std::move(player.top), player.logged_in,
                                                               GetParam().thread_safe_send);
    return client;
  }

  /// The host's tick, with the two calls that a plugin adds to it.
  template <class Condition>
  [[nodiscard]] bool tick_until(Condition condition) {
    for (const auto deadline = std::chrono::steady_clock::now() + 2min; !condition();) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      game.drain();
      players.remove_if([](host::Player& player) { return !player.tick(); });
      game.flush();
      std::this_thread::yield();
    }
    return true;
  }

  Client& log_in() {
    Client& client = connect();
    EXPECT_TRUE(tick_until([&] { return client.listen(), players.back().logged_in; }));
    players.back().top->update();
    return client;
  }

  void send(const std::string& packet) {
    players.front().top->sendPacket(packet, host::Delivery::ReliableOrdered, host::Hint::Compressible);
  }

  void TearDown() override {
    players.clear();
    const auto released = [](const Client& client) { return client.socket->server_left.load(); };
    EXPECT_TRUE(tick_until([&] { return std::all_of(clients.begin(), clients.end(), released); }));
    EXPECT_THAT(referee.broken_rules(), IsEmpty());
  }

  host::Referee referee;
  Runtime runtime{config()};
  Endpoint& game = runtime.endpoint();
  std::list<Client> clients;
  std::list<host::Player> players;
};

TEST_P(Splice, FiftyConnectionsLogInAndEchoOnTheRightThreads) {
  constexpr std::size_t lines = 100;
  const auto line = [](const Client& client, std::size_t index) {
    return std::to_string(client.key[0]) + " says " + std::to_string(index) + std::string(index * 5, '.');
  };
  for (int count = 0; count < 50; ++count) connect();

  // Lines follow "ready" at once, so some are in flight while the codec moves.
  auto talking = std::async(std::launch::async, [&] {
    std::vector<std::size_t> said(clients.size());
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    for (bool done = false; !done && std::chrono::steady_clock::now() < deadline; std::this_thread::yield()) {
      done = true;
      for (Client& client : clients) {
        client.listen();
        std::size_t& count = said[client.key[0]];
        while (client.ready && count < std::min(lines, client.heard.size() + 10))
          client.say(line(client, count++));
        done = done && client.heard.size() >= lines;
      }
    }
  });
  ASSERT_TRUE(tick_until([&] { return talking.wait_for(0s) == std::future_status::ready; }));
  talking.get();

  for (const Client& client : clients) {
    ASSERT_EQ(client.heard.size(), lines);
    for (std::size_t index = 0; index < lines; ++index) ASSERT_EQ(client.heard[index], line(client, index));
  }
  ASSERT_EQ(players.size(), 50U);
  for (const host::Player& player : players) {
    EXPECT_EQ(player.threads->calls_off_game_thread > 0, GetParam().async);
  }
}

TEST_P(Splice, FlushCallbackRunsOnTheGameThreadOnceTheTransportHasTheBytes) {
  Client& client = log_in();
  send("goodbye");
  int calls = 0;
  players.front().top->flush([&] {
    ++calls;
    EXPECT_TRUE(referee.on_game_thread());
    client.listen();
    EXPECT_THAT(client.heard, ElementsAre("goodbye"));
  });
  ASSERT_TRUE(tick_until([&] { return calls != 0; }));
  EXPECT_EQ(calls, 1);
}

TEST_P(Splice, DroppedPlayerGetsItsLastPacketAndNoCallbackOutlivesIt) {
  Client& client = log_in();
  send("first");
  players.front().top->flush([] { ADD_FAILURE() << "the host's player is gone"; });
  send("last");
  players.clear();
  ASSERT_TRUE(tick_until([&] { return client.socket->server_left.load(); }));
  client.listen();
  EXPECT_THAT(client.heard, ElementsAre("first", "last"));
}

TEST_P(Splice, ForgedFrameBreaksOnlyItsConnection) {
  Client& forger = log_in();
  Client& bystander = log_in();
  forger.socket->to_server.push("\xfe not under the key");
  ASSERT_TRUE(tick_until([&] { return players.size() == 1; }));
  bystander.say("still here");
  ASSERT_TRUE(tick_until([&] { return bystander.listen(), !bystander.heard.empty(); }));
  EXPECT_THAT(bystander.heard, ElementsAre("still here"));
}

TEST_P(Splice, PacketsComeBeforeTheBrokenTransport) {
  Client& client = log_in();
  client.say("bye");
  client.socket->client_left = true;
  host::NetworkPeer& top = *players.front().top;
  top.update();
  std::vector<std::string> received;
  std::string packet;
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  for (auto status = host::Status::NoData; status != host::Status::BrokenData;) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    game.drain();
    status = top.receivePacket(packet);
    if (status == host::Status::HasData) received.push_back(packet);
  }
  EXPECT_THAT(received, ElementsAre("bye"));
}

TEST_P(Splice, RefusedPacketBreaksTheConnectionAndLeavesNoGap) {
  Client& client = log_in();
  send(std::string(5 * Limits::MiB, 'x'));
  send("after the gap");
  ASSERT_TRUE(tick_until([&] { return players.empty(); }));
  client.listen();
  EXPECT_THAT(client.heard, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Hosts, Splice,
                         testing::Values(Setting{"WorkerSends", true, true},
                                         Setting{"GameThreadSends", true, false},
                                         Setting{"Inline", false, false}),
                         [](const auto& setting) { return setting.param.name; });

TEST(SpliceExample, StandInHostNoticesAWrongThread) {
  host::Referee referee;
  host::Player player{std::make_shared<host::Socket>(), {}, referee, true};
  std::thread{[&] { player.tick(); }}.join();
  EXPECT_THAT(referee.broken_rules(),
              ElementsAre("the codec stays on the game thread during the login",
                          "the game thread reads the transport", "the game thread updates the transport"));
}

TEST(SpliceExample, AdapterIsUnderAHundredLines) {
  std::ifstream file{test::source_path("docs/examples/splice/adapter.hpp")};
  ASSERT_TRUE(file);
  EXPECT_LT(std::count(std::istreambuf_iterator<char>{file}, {}, '\n'), 100);
}

}  // namespace
}  // namespace tickferry
