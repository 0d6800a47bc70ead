// How a listener's peers reach the game, and connections that need no activate().
#include "actors/rig.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::test {
namespace {

using testing::_;

class Accepting : public ModeTest {
 protected:
  struct Door final : detail::Acceptor {
    std::optional<Caller> accept() override {
      if (waiting.empty()) return std::nullopt;
      Caller next = std::move(waiting.front());
      waiting.pop_front();
      return next;
    }
    std::deque<Caller> waiting;
  };

  /// The rig's own handlers know only its players.
  void listen() {
    game().on_open([this](const Connection& opened) {
      events.push_back("open " + opened.info().address);
      if (on_open) on_open(opened);
    });
    game().on_packet(
        [this](const Connection&, Packet packet) { events.emplace_back(text_of(packet.bytes())); });
    game().on_close([this](const Connection& closed, const CloseReason& reason) {
      events.push_back(closed.info().address + ' ' + std::string{to_string(reason.cause)});
    });
  }
  std::shared_ptr<Wire> call(const std::string& address,
                             ConnectionOptions options = {.codec = CodecOptions{.format = Format::raw}}) {
    auto wire = std::make_shared<Wire>();
    wire->address = address;
    door->waiting.push_back({wire->transport(traits), std::move(options)});
    if (door->waiting.size() == 1) detail::state_of(runtime()).endpoints.at("main")->note_callers(door);
    return wire;
  }
  ~Accepting() override { destroy_runtime(); }

  Texts events;
  std::function<void(const Connection&)> on_open;
  std::shared_ptr<Door> door = std::make_shared<Door>();
};
INSTANTIATE_TEST_SUITE_P(, Accepting,
                         testing::Values(no_workers, workers, Mode{false, true}, Mode{true, true}),
                         mode_name);

TEST_P(Accepting, APeerThatIsRefusedComesToNoHandler) {
  config.limits.max_connections = 1;
  listen();
  const auto first = call("a");
  const auto second = call("b");
  settle();
  first->feed("hello");
  first->hang_up();
  settle();
  EXPECT_THAT(events, ElementsAre("open a", "hello", "a remote_close"));
  EXPECT_EQ(second->log().closes, 1U);
}

TEST_P(Accepting, ASecurePeerComesToTheGameOnlyAfterItsHandshake) {
  listen();
  const Identity identity = Identity::generate();
  const auto scanner = call("scanner", {.identity = identity});
  const auto player = call("player", {.identity = identity});
  Rig far{no_workers};
  Player& client = far.open({.server_key = identity.public_key()});
  client.send("hello");
  settle();
  scanner->feed("GET / HTTP/1.1");
  std::size_t answers = 0;
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(events, IsEmpty());
    far.tick();
    for (const Texts frames = client.wire->frames(); client.frames_heard < frames.size();)
      player->feed(frames[client.frames_heard++]);
    settle();
    for (const Texts frames = player->frames(); answers < frames.size();)
      client.wire->feed(frames[answers++]);
  }
  EXPECT_THAT(events, ElementsAre("open player", "hello"));
  EXPECT_EQ(scanner->log().closes, 1U);
}

TEST_P(Accepting, AnOpenHandlerThatThrowsClosesThatConnectionOnly) {
  listen();
  on_open = [](const Connection& opened) {
    if (opened.info().address == "a") throw std::runtime_error{"no room"};
  };
  call("a");
  call("b");
  settle();
  EXPECT_THAT(events, testing::UnorderedElementsAre("open a", "open b", "a handler_error"));
}

TEST_P(Accepting, ACrowdThatJoinsKeepsToTheBudgetAndHoldsUpNoPlayer) {
  listen();
  const auto player = call("player");
  settle();
  player->feed("first");
  settle();
  events.clear();
  on_open = [&](const Connection&) { clock.advance(1ms); };
  for (int count = 0; count < 50; ++count) call("newcomer" + std::to_string(count));
  player->feed("move");
  pump();
  game().drain(3ms);
  game().drain(3ms);
  EXPECT_THAT(events, testing::AllOf(testing::Contains("move"), SizeIs(7)));
}

TICKFERRY_IN_EVERY_MODE(RawFormat);

ConnectionOptions raw() { return {.codec = CodecOptions{.format = Format::raw}}; }

TEST_P(RawFormat, EachPacketIsOneMessageAsItIs) {
  Player& player = open(raw());
  const Group zone = game().make_group();
  zone.add(player.connection);
  zone.add(join().connection);
  for (const char* message : {"one", "", "\x02two"}) player.wire->feed(message);
  player.send("own");
  zone.send(bytes_of("all"));
  player.send("snapshot", {.reliability = Reliability::unreliable, .channel = 1});
  player.send(std::string(5000, 'z'));
  tick();
  EXPECT_THAT(player.packets, ElementsAre("one", "\x02two"));
  const WireLog log = player.wire->log();
  EXPECT_THAT(log.frames, ElementsAre("own", "all", "snapshot", std::string(5000, 'z')));
  EXPECT_THAT(log.channels, ElementsAre(0, 0, 1, 0));
  EXPECT_EQ(log.reliabilities.at(2), Reliability::unreliable);
  EXPECT_EQ(snapshot_of(player).state, "active");
  EXPECT_THROW(player.connection.enable_encryption(key_one), std::invalid_argument);
}

TEST_P(RawFormat, APeerIsAStrangerUntilItsFirstPacketIsTakenOrItIsActivated) {
  config.limits.handshake_max_batch = 100;
  const Player& silent = open(raw());
  const Player& spectator = join(raw());
  const Player& talker = open(raw());
  const Player& greedy = open(raw());
  talker.wire->feed("hello");
  greedy.wire->feed(kilobyte);
  settle();
  EXPECT_TRUE(silent.wire->inlet()->is_stranger());
  EXPECT_FALSE(talker.wire->inlet()->is_stranger());
  talker.wire->feed(kilobyte);
  clock.advance(config.limits.handshake_timeout);
  settle();
  EXPECT_THAT(silent.closes, ClosedAs(Cause::handshake_timeout, "had accepted no packet"));
  EXPECT_THAT(greedy.closes, ClosedAs(Cause::too_large, "limits.handshake_max_batch"));
  EXPECT_THAT(spectator.closes, IsEmpty());
  EXPECT_THAT(talker.packets, ElementsAre("hello", kilobyte));
}

TEST_P(RawFormat, OneDrainTakesMoreMessagesThanItWouldBatches) {
  const Player& player = join(raw());
  settle();
  for (int count = 0; count < 1000; ++count) player.wire->feed("m");
  pump();
  game().drain(forever);
  EXPECT_THAT(player.packets, SizeIs(1000));
}

TEST_P(RawFormat, MessagesOfNoBytesCountAgainstTheRate) {
  config.limits.packet_rate = 10;
  config.limits.rate_burst = 1s;
  const Player& player = join(raw());
  for (int count = 0; count < 11; ++count) player.wire->feed("");
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::rate_limited));
}

TICKFERRY_IN_EVERY_MODE(KnowingTransports);

TEST_P(KnowingTransports, OverOneThatEncryptsTheNativeFormatOnlyCompresses) {
  traits.encrypted = true;
  Player& player = open({.codec = CodecOptions{.format = Format::native}});
  player.remote.chain.enable_compression({});
  player.say({"hello"});
  player.send(kilobyte);
  tick();
  EXPECT_THAT(player.packets, ElementsAre("hello"));
  EXPECT_LT(player.wire->frames().at(0).size(), 100U);
  EXPECT_THAT(player.heard(), ElementsAre(kilobyte));
  player.send(kilobyte);
  player.send("secret", {.compressible = false});
  const Group zone = game().make_group();
  zone.add(player.connection);
  tick();
  zone.send(bytes_of(kilobyte));
  zone.send(bytes_of("shared"), {.compressible = false});
  tick();
  EXPECT_THAT(player.wire->frames(), ElementsAre(_, _, "\x01\xff\x06secret", _, "\x01\xff\x06shared"));
  EXPECT_THROW(player.connection.enable_encryption(key_one, Direction::outbound), std::logic_error);
}

TEST_P(KnowingTransports, AreToldWhyAConnectionEndsAndMayTellWhyThePeerLeft) {
  const Player& kicked = join();
  const Player& left = join();
  kicked.connection.close({.detail = "cheating", .code = 4001});
  left.wire->inlet()->ended({Cause::remote_close, "bye\x1b", 7});
  settle();
  EXPECT_THAT(kicked.wire->log().reasons, ElementsAre(CloseReason{Cause::local_close, "cheating", 4001}));
  EXPECT_THAT(left.closes, ElementsAre(CloseReason{Cause::remote_close, "bye?", 7}));
}

}  // namespace
}  // namespace tickferry::test
