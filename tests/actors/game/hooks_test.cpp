// Send and receive hooks, and broadcasts.
#include <algorithm>

#include "actors/rig.hpp"
#include "tickferry/bedrock.hpp"

namespace tickferry::test {
namespace {

using namespace std::string_literals;

TICKFERRY_IN_EVERY_MODE(Hooks);

Bytes bytes(std::string_view text) { return {text.begin(), text.end()}; }

void censor(const Connection& /*connection*/, PacketEvent& event) {
  if (text_of(event.bytes()) == "drop") event.cancel();
  if (text_of(event.bytes()) == "rude") event.replace(bytes("polite"));
}

Hook recording(Texts& seen) {
  return [&seen, game_thread = std::this_thread::get_id()](const Connection& /*from*/, PacketEvent& event) {
    EXPECT_EQ(std::this_thread::get_id(), game_thread);
    seen.emplace_back(text_of(event.bytes()));
  };
}

TEST_P(Hooks, InspectReplaceAndCancelInOrder) {
  Player& player = join();
  player.send("early");  // leaves a batch open, which later sends must not slip into unseen
  Texts sent;
  Texts received;
  game().add_send_hook(censor);
  game().add_send_hook(recording(sent));
  game().add_receive_hook(censor);
  game().add_receive_hook(recording(received));
  EXPECT_EQ(player.send("fine"), SendResult::queued);
  EXPECT_EQ(player.send("drop"), SendResult::cancelled);
  EXPECT_EQ(player.send("rude"), SendResult::queued);
  player.say({"fine", "drop", "rude"});
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("early", "fine", "polite"));
  for (const Texts& seen : {sent, received, player.packets}) EXPECT_THAT(seen, ElementsAre("fine", "polite"));
}

TEST_P(Hooks, NameTheTypesThatTheyWant) {
  // Id 9; the same from a sub-client, and spelt long; ids 137, 777 and 265; and id 10.
  const Texts packets{"\x09"s, "\x89\x08"s, "\x89\x80\x00"s, "\x89\x01"s, "\x89\x06"s, "\x89\x02"s, "\x0a"s};
  for (const Format format : {Format::bedrock, Format::native}) {
    Player& player = join({.codec = {{.format = format, .cipher = Cipher::none}}});
    player.send("leaves a batch open");
    Texts sent;
    Texts received;
    const std::vector<PacketType> types{9, 777};
    const HookId out = game().add_send_hook_for(types, recording(sent));
    const HookId in = game().add_receive_hook_for(types, recording(received));
    for (const std::string& packet : packets) player.send(packet);
    player.say(packets);
    tick();
    const Texts wanted =
        format == Format::bedrock ? Texts{packets[0], packets[1], packets[2], packets[4]} : Texts{packets[0]};
    EXPECT_EQ(sent, wanted);
    EXPECT_EQ(received, wanted);
    EXPECT_EQ(player.packets, packets);
    EXPECT_THAT(player.heard(), SizeIs(packets.size() + 1));
    EXPECT_TRUE(game().remove_hook(out) && game().remove_hook(in));
  }
  EXPECT_THAT(
      [&] {
        game().add_send_hook_for({9, 1024}, censor);
      },
      testing::ThrowsMessage<std::invalid_argument>(HasSubstr("0 to 1023, not 1024")));
}

TEST_P(Hooks, ATypeIsThatOfThePacketAsTheHooksBeforeLeftIt) {
  Texts seen;
  const HookId gone = game().add_send_hook_for({'x'}, censor);
  game().add_send_hook_for({'r'}, censor);
  game().add_send_hook_for({'p'}, recording(seen));
  game().add_send_hook_for({'r'}, recording(seen));
  game().remove_hook(gone);
  Player& player = join();
  for (const char* packet : {"fine", "drop", "rude", "rain"}) player.send(packet);
  tick();
  EXPECT_THAT(seen, ElementsAre("polite", "rain"));
  EXPECT_THAT(player.heard(), ElementsAre("fine", "drop", "polite", "rain"));
}

TEST_P(Hooks, WhatAFilteredHookSendsFollowsThePacketInHand) {
  game().add_send_hook_for({'q'},
                           [](const Connection& to, PacketEvent& /*event*/) { to.send(bytes_of("answer")); });
  Player& player = join();
  for (const char* packet : {"first", "question", "last"}) player.send(packet);
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("first", "question", "answer", "last"));
}

TEST_P(Hooks, AnUntouchedPacketIsNotCopied) {
  const std::uint8_t* in_hook = nullptr;
  const Hook note = [&](const Connection& /*from*/, PacketEvent& event) { in_hook = event.bytes().data(); };
  game().add_send_hook(note);
  game().add_receive_hook(note);
  on_packet = [&](Player& /*player*/, Packet packet) { EXPECT_EQ(packet.bytes().data(), in_hook); };
  Player& player = join();
  const std::string packet = "mine";
  player.send(packet);
  EXPECT_EQ(in_hook, bytes_of(packet).data());
  player.say({"theirs"});
  settle();
  EXPECT_THAT(player.packets, SizeIs(1));
}

TEST_P(Hooks, RewriteABedrockHeader) {
  game().add_receive_hook([](const Connection& /*from*/, PacketEvent& event) {
    const auto [header, body] = bedrock::split_packet(event.bytes()).value();
    event.replace(bedrock::make_packet({.id = header.id, .sender = 2}, body));
  });
  const auto packet = [](std::uint8_t sender) {
    return std::string{text_of(bedrock::make_packet({.id = 300, .sender = sender}, bytes_of("body")))};
  };
  Player& player = join();
  player.say({packet(0)});
  settle();
  EXPECT_THAT(player.packets, ElementsAre(packet(2)));
}

TEST_P(Hooks, WhatASendHookDoesFollowsThePacketInHand) {
  Player& player = join();
  Player& other = join();
  other.send("first");
  Texts seen;
  game().add_send_hook(recording(seen));
  game().add_send_hook([&](const Connection& to, PacketEvent& event) {
    if (text_of(event.bytes()) != "ban") return;
    to.send(bytes_of("reason"));
    to.flush();
    const std::vector<Connection> both{to, other.connection};
    EXPECT_EQ(game().broadcast(both, bytes_of("banned")), 2U);
    to.close();
    EXPECT_EQ(to.send(bytes_of("late")), SendResult::closed);
  });
  EXPECT_EQ(player.send("ban"), SendResult::queued);
  other.send("last");
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("ban", "reason", "banned"));
  EXPECT_THAT(player.wire->frames(), SizeIs(2));
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close));
  EXPECT_THAT(other.heard(), ElementsAre("first", "banned", "last"));
  EXPECT_THAT(seen, ElementsAre("ban", "reason", "banned", "banned", "last"));
}

TEST_P(Hooks, AReceiveHookMayAnswerAndClose) {
  game().add_receive_hook([](const Connection& from, PacketEvent& event) {
    if (text_of(event.bytes()) != "cheat") return;
    from.send(bytes_of("kick"));
    from.close();
  });
  Player& player = join();
  player.say({"fair", "cheat", "after"});
  settle();
  EXPECT_THAT(player.packets, ElementsAre("fair"));
  EXPECT_THAT(player.heard(), ElementsAre("kick"));
}

TEST_P(Hooks, AreAddedAndRemovedFromInside) {
  Texts removed;
  Texts added;
  HookId self{};
  HookId later{};
  self =
      game().add_send_hook([&, name = std::string(100, 'n')](const Connection& /*to*/, PacketEvent& /*e*/) {
        EXPECT_TRUE(game().remove_hook(self));
        EXPECT_TRUE(game().remove_hook(later));
        game().add_send_hook(recording(added));
        EXPECT_EQ(name, std::string(100, 'n'));
      });
  later = game().add_send_hook(recording(removed));
  const Player& player = join();
  player.send("one");
  player.send("two");
  EXPECT_THAT(removed, IsEmpty());
  EXPECT_THAT(added, ElementsAre("two"));
  EXPECT_FALSE(game().remove_hook(self));
}

TEST_P(Hooks, OneThatRemovesItselfAndThrowsIsDestroyedAtOnce) {
  const auto held = std::make_shared<int>();
  HookId self{};
  self = game().add_send_hook([&, held](const Connection& /*to*/, PacketEvent& /*event*/) {
    game().remove_hook(self);
    throw std::runtime_error{"a bug"};
  });
  join().send("one");
  EXPECT_EQ(held.use_count(), 1);
}

TEST_P(Hooks, GoWithTheirOwner) {
  Owner plugin{game().site()};
  const auto state = std::make_shared<int>(0);
  for (const auto add : {&Endpoint::add_send_hook, &Endpoint::add_receive_hook}) {
    (game().*add)([state](const Connection& /*from*/, PacketEvent& /*event*/) { ++*state; }, &plugin);
  }
  Player& player = join();
  for (int round = 0; round < 2; ++round) {
    player.send("out");
    player.say({"in"});
    tick();
    EXPECT_TRUE(plugin.revoke());
    EXPECT_EQ(state.use_count(), 1);
    EXPECT_EQ(*state, 2);
  }
  EXPECT_THAT(player.packets, SizeIs(2));
  EXPECT_THROW(game().add_send_hook(censor, &plugin), std::logic_error);
}

TEST_P(Hooks, HandlersGoWithTheirOwnerAndPacketsWaitForTheNext) {
  Owner plugin{game().site()};
  const auto state = std::make_shared<Texts>();
  game().on_packet(
      [state](const Connection& /*from*/, Packet packet) { state->emplace_back(text_of(packet.bytes())); },
      &plugin);
  const auto never_called = [state](const auto&... /*arguments*/) { ADD_FAILURE(); };
  game().on_open(never_called, &plugin);
  game().on_writable(never_called, &plugin);
  game().on_receipt(never_called, &plugin);
  Player& player = join();
  player.say({"before"});
  tick();

  player.say({"after", "that"});
  std::thread{[&] { EXPECT_TRUE(plugin.revoke()); }}.join();
  EXPECT_EQ(state.use_count(), 2);  // and never_called's
  EXPECT_EQ(player.connection.send_tracked(1, bytes_of("tracked")), SendResult::queued);
  tick();
  EXPECT_THAT(*state, ElementsAre("before"));
  EXPECT_THROW(game().on_close(never_called, &plugin), std::logic_error);

  Texts reloaded;
  game().on_packet(
      [&](const Connection& /*from*/, Packet packet) { reloaded.emplace_back(text_of(packet.bytes())); });
  tick();
  EXPECT_THAT(reloaded, ElementsAre("after", "that"));
}

TEST_P(Hooks, APacketHandlerThatRevokesItsOwnerEndsAfterThatPacket) {
  Owner plugin{game().site()};
  const auto calls = std::make_shared<int>(0);
  game().on_packet(
      [calls, &plugin](const Connection& /*from*/, Packet /*packet*/) {
        EXPECT_FALSE(plugin.revoke());
        ++*calls;
      },
      &plugin);
  Player& player = join();
  player.say({"first", "second"});
  tick();
  EXPECT_EQ(*calls, 1);
  EXPECT_EQ(calls.use_count(), 1);
  EXPECT_EQ(text_of(player.connection.receive().packet.bytes()), "second");
}

TEST_P(Hooks, AThrowClosesThatConnection) {
  const Hook throws = [](const Connection& /*from*/, PacketEvent& event) {
    if (text_of(event.bytes()) == "bad") throw std::runtime_error{"oops"};
    if (text_of(event.bytes()) == "erase") event.replace({});
  };
  game().add_send_hook(throws);
  game().add_receive_hook(throws);
  Player& sending = join();
  Player& receiving = join();
  Player& erased = join();
  sending.send("good");
  EXPECT_EQ(sending.send("bad"), SendResult::closed);
  EXPECT_EQ(erased.send("erase"), SendResult::closed);
  receiving.say({"good", "bad", "good"});
  tick();
  EXPECT_THAT(sending.heard(), ElementsAre("good"));
  EXPECT_THAT(sending.closes, ClosedAs(Cause::handler_error, "a send hook threw: oops"));
  EXPECT_THAT(erased.closes, ClosedAs(Cause::handler_error, "no bytes"));
  EXPECT_THAT(receiving.packets, ElementsAre("good"));
  EXPECT_THAT(receiving.closes, ClosedAs(Cause::handler_error, "a receive hook threw: oops"));
}

TEST_P(Hooks, OneThatAnswersItselfIsStopped) {
  Player& echoing = join();
  const HookId echo =
      game().add_send_hook([](const Connection& to, PacketEvent& event) { to.send(event.bytes()); });
  echoing.send("again");
  tick();
  EXPECT_THAT(echoing.closes, ClosedAs(Cause::handler_error, "keeps sending"));
  game().remove_hook(echo);
}

using RunawayHook = WorkersTest;

TEST_F(RunawayHook, ThatBroadcastsIsStoppedBeforeMemoryRunsOut) {
  config.log.level = LogLevel::off;
  Player& player = join();
  std::size_t queued = 0;
  game().add_send_hook(
      [&, crowd = std::vector(500, player.connection)](const Connection& /*to*/, PacketEvent& e) {
        if (crowd[0].is_open() && queued < 1'000'000) queued += game().broadcast(crowd, e.bytes());
      });
  player.send("again");
  tick();
  EXPECT_LT(queued, 100'000U);
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "keeps sending"));
}

TEST_P(Hooks, PullingRunsReceiveHooksWhichCannotPullOrDrain) {
  game().on_packet({});
  game().add_receive_hook(censor);
  game().add_receive_hook([&](const Connection& from, PacketEvent& /*event*/) {
    EXPECT_EQ(from.receive().status, ReceiveStatus::no_data);
    EXPECT_EQ(game().drain().drained, 0U);
  });
  Player& player = join();
  player.say({"drop", "rude"});
  player.say({"fine"});
  player.wire->hang_up();
  pump();
  EXPECT_EQ(text_of(player.connection.receive().packet.bytes()), "polite");
  EXPECT_EQ(text_of(player.connection.receive().packet.bytes()), "fine");
  EXPECT_EQ(player.connection.receive().status, ReceiveStatus::broken);
}

TEST_P(Hooks, ADrainInsideASendHookDoesNotEndTheConnectionUnderIt) {
  Player& player = join();
  Player& other = join();
  settle();
  player.wire->hang_up();
  other.say({"waits"});
  pump();
  game().add_send_hook([&](const Connection& /*to*/, PacketEvent& /*event*/) { game().drain(); });
  player.send("in hand");
  EXPECT_THAT(player.closes, IsEmpty());
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
  EXPECT_THAT(other.packets, ElementsAre("waits"));
}

TEST_P(Hooks, SeeEachRecipientOfABroadcast) {
  Player& untouched = join();
  Player& replaced = join();
  Player& cancelled = join();
  Player& kicked = join();
  std::vector<Connection> all{untouched.connection, replaced.connection, cancelled.connection,
                              kicked.connection};
  std::vector<Connection> seen;
  game().add_send_hook([&](const Connection& to, PacketEvent& event) {
    seen.push_back(to);
    if (to == replaced.connection) event.replace(bytes("other"));
    if (to == cancelled.connection) event.cancel();
    if (to == untouched.connection && seen.size() > all.size()) kicked.connection.close();
  });
  const Texts news{"small", noise(5000)};
  for (const std::string& packet : news) EXPECT_EQ(game().broadcast(all, bytes_of(packet)), 3U);
  tick();
  EXPECT_THAT(seen, SizeIs(8));
  EXPECT_TRUE(std::equal(all.begin(), all.end(), seen.begin()));
  EXPECT_EQ(untouched.heard(), news);
  EXPECT_EQ(kicked.heard(), news);
  EXPECT_THAT(replaced.heard(), ElementsAre("other", "other"));
  EXPECT_THAT(cancelled.heard(), IsEmpty());
}

/// Overwrites the batch where it lies, so that compressing it again would show.
class Scribbler final : public Peer {
 public:
  void send(ByteView batch, SendOptions options) override {
    const_cast<std::uint8_t&>(batch.back()) = '!';
    next().send(batch, options);
  }
};

TEST_P(Hooks, ALargeBroadcastIsCompressedOnceAndEncryptedForEach) {
  ConnectionOptions scribbling;
  scribbling.peers.push_back({std::make_unique<Scribbler>()});
  Player& first = open();
  Player& second = open(std::move(scribbling));
  first.compress();
  first.encrypt(key_one);
  first.connection.activate();
  second.compress();
  second.encrypt(key_two);
  second.connection.activate();
  settle();  // idle actors are woken in the order of the recipients
  const std::vector<Connection> both{first.connection, second.connection};

  const std::string shared(config.limits.broadcast_threshold, 'z');
  const std::string apart(shared.size() - 1, 'z');
  game().broadcast(both, bytes_of(shared));
  game().broadcast(both, bytes_of(apart));
  tick();
  EXPECT_THAT(first.heard(), ElementsAre(shared, apart));
  EXPECT_THAT(second.heard(), ElementsAre(shared, testing::EndsWith("!")));
  EXPECT_NE(first.wire->frames().at(0), second.wire->frames().at(0));
}

// A plugin clears its handlers and is then unmapped, so their destructors cannot wait for a later drain.
TEST_P(Hooks, AReplacedHandlerIsDestroyedOnceItCannotBeRunning) {
  Player& player = join();
  const auto token = std::make_shared<int>();
  game().on_writable([token](const Connection&) {});
  game().on_writable({});
  EXPECT_EQ(token.use_count(), 1);

  game().on_writable([token](const Connection&) {});
  auto in_a_job = game().site().post([&] { return game().on_writable({}), token.use_count(); });
  settle();
  EXPECT_EQ(in_a_job.wait().value(), 1);

  long while_running = 0;
  game().on_packet([this, token, &while_running](const Connection&, Packet) {
    game().on_packet({});
    while_running = token.use_count();
  });
  player.say({"a"});
  pump();
  game().drain();
  EXPECT_EQ(while_running, 2);
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace tickferry::test
