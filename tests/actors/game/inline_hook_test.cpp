// The send that calls its one hook inline, and owners that are revoked during such calls.
#include <atomic>
#include <future>

#include "actors/rig.hpp"
#include "tickferry/owner.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(InlineHook);

/// Calls `action` for the packet "m!".
Hook on_marked(Hook action) {
  return [action = std::move(action)](const Connection& to, PacketEvent& event) {
    if (text_of(event.bytes()) == "m!") action(to, event);
  };
}

/// Sends "m" until the hook's next call will be the inline one, and then "m!".
SendResult send_marked(const Player& player, SendOptions options = {}) {
  const detail::OpenBatch& batch = *player.connection.batch();
  const auto is_inline = [&] {
    return batch.takes(bytes_of("m!"), options) && batch.gate().hooks.only != nullptr &&
           batch.gate().untimed.left['m'] != 0;
  };
  for (int packet = 0; packet < 100 && !is_inline(); ++packet) player.send("m", options);
  EXPECT_TRUE(is_inline());
  return player.send("m!", options);
}

Texts heard_besides_warming(Player& player) {
  Texts packets = player.heard();
  std::erase(packets, "m");
  return packets;
}

TEST_P(InlineHook, SeesEveryPacketOnceAndItsConnection) {
  Player& player = join();
  Texts seen;
  game().add_send_hook([&](const Connection& to, PacketEvent& event) {
    EXPECT_EQ(to, player.connection);
    seen.emplace_back(text_of(event.bytes()));
  });
  Texts sent;
  for (std::size_t number = 0; number < 600; ++number) {
    sent.push_back("m" + noise(number % 70, static_cast<unsigned>(number)));
    EXPECT_EQ(player.send(sent.back(), {.compressible = number % 7 != 0}), SendResult::queued);
  }
  tick();
  EXPECT_EQ(seen, sent);
  EXPECT_EQ(player.heard(), sent);
}

TEST_P(InlineHook, Cancels) {
  game().add_send_hook(on_marked([](const Connection& /*to*/, PacketEvent& event) { event.cancel(); }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::cancelled);
  player.send("more");
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("more"));
}

TEST_P(InlineHook, ReplacesByMoreThanTheBatchHasRoomForAndKeepsTheOptions) {
  const std::string large = noise(5000);
  game().add_send_hook(on_marked([&](const Connection& /*to*/, PacketEvent& event) {
    event.replace({large.begin(), large.end()});
  }));
  Player& player = join({.codec = {{.format = Format::native, .cipher = Cipher::none}}});
  const SendOptions options{.reliability = Reliability::reliable, .channel = 1};
  EXPECT_EQ(send_marked(player, options), SendResult::queued);
  player.send("more", options);
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre(large, "more"));
  EXPECT_THAT(player.wire->frames(), SizeIs(1));  // other options would have begun another
}

TEST_P(InlineHook, ThatReplacesByNoBytesCloses) {
  game().add_send_hook(on_marked([](const Connection& /*to*/, PacketEvent& event) { event.replace({}); }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::closed);
  tick();
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "no bytes"));
}

TEST_P(InlineHook, WhatItSendsFollowsThePacketInHand) {
  Player& player = join();
  Player& other = join();
  game().add_send_hook(
      on_marked([](const Connection& to, PacketEvent& /*e*/) { to.send(bytes_of("mine")); }));
  other.send("first");
  EXPECT_EQ(send_marked(player), SendResult::queued);
  player.send("more");
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("m!", "mine", "more"));
}

TEST_P(InlineHook, WhatItSendsToAnotherIsQueuedBeforeTheSendReturns) {
  Player& player = join();
  Player& other = join();
  game().add_send_hook(on_marked([&](const Connection& /*to*/, PacketEvent& /*e*/) { other.send("mine"); }));
  other.send("first");
  EXPECT_EQ(send_marked(player), SendResult::queued);
  other.send("last");
  tick();
  EXPECT_THAT(other.heard(), ElementsAre("first", "mine", "last"));
}

TEST_P(InlineHook, ClosesAfterThePacketInHand) {
  game().add_send_hook(on_marked([](const Connection& to, PacketEvent& /*event*/) { to.close(); }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::queued);
  EXPECT_EQ(player.send("more"), SendResult::closed);
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("m!"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close));
}

TEST_P(InlineHook, AbortsAndSoTakesTheBatchAway) {
  game().add_send_hook(on_marked([](const Connection& to, PacketEvent& /*event*/) { to.abort(); }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::closed);
  tick();
  EXPECT_THAT(player.heard(), IsEmpty());
}

TEST_P(InlineHook, ThatThrowsClosesOnlyItsConnection) {
  Player& player = join();
  Player& other = join();
  const auto held = std::make_shared<int>();
  HookId self{};
  self = game().add_send_hook(on_marked([&, held](const Connection& /*to*/, PacketEvent& /*event*/) {
    other.send("put off");
    game().remove_hook(self);
    throw std::runtime_error{"oops"};
  }));
  EXPECT_EQ(send_marked(player), SendResult::closed);
  EXPECT_EQ(held.use_count(), 1);
  other.send("more");
  tick();
  EXPECT_THAT(heard_besides_warming(player), IsEmpty());
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "a send hook threw: oops"));
  EXPECT_THAT(other.heard(), ElementsAre("put off", "more"));
}

TEST_P(InlineHook, ThatRemovesItselfIsDestroyedWhenItReturns) {
  const auto held = std::make_shared<int>();
  HookId self{};
  self = game().add_send_hook(on_marked([&, held](const Connection& /*to*/, PacketEvent& /*event*/) {
    EXPECT_TRUE(game().remove_hook(self));
    EXPECT_EQ(++*held, 1);
    EXPECT_EQ(held.use_count(), 2);
  }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::queued);
  EXPECT_EQ(held.use_count(), 1);
  player.send("m!");
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("m!", "m!"));
}

TEST_P(InlineHook, AddsAnotherWhichStartsWithTheNextPacket) {
  Texts seen;
  game().add_send_hook(on_marked([&](const Connection& /*to*/, PacketEvent& /*event*/) {
    game().add_send_hook([&](const Connection&, PacketEvent& e) { seen.emplace_back(text_of(e.bytes())); });
  }));
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::queued);
  player.send("more");
  player.send("most");
  tick();
  EXPECT_THAT(seen, ElementsAre("more", "most"));
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("m!", "more", "most"));
}

TEST_P(InlineHook, SeveralRunOutOfLineInOrderAndMayGoMeanwhile) {
  Owner plugin{game().site()};
  const auto held = std::make_shared<int>();
  Texts seen;
  const auto noting = [&](const char* name) {
    return [&seen, name, held](const Connection& /*to*/, PacketEvent& event) {
      if (event.bytes().size() > 1) seen.push_back(name + std::string{text_of(event.bytes())});
    };
  };
  HookId removed{};
  game().add_send_hook(on_marked([&](const Connection& /*to*/, PacketEvent& event) {
    EXPECT_TRUE(game().remove_hook(removed) && plugin.revoke());
    event.replace({'x', '!'});
  }));
  removed = game().add_send_hook(noting("removed "));
  game().add_send_hook(noting("revoked "), &plugin);
  game().add_send_hook_for({'x'}, noting("its type "));
  game().add_send_hook_for({'m'}, noting("its old type "));
  game().add_send_hook(noting("last "));
  Player& player = join();
  for (int packet = 0; packet < 10; ++packet) player.send("m");  // so that the next is not timed
  EXPECT_EQ(player.send("m!"), SendResult::queued);
  EXPECT_THAT(seen, ElementsAre("its type x!", "last x!"));
  EXPECT_EQ(held.use_count(), 4);
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("x!"));
}

TEST_P(InlineHook, ThatRevokesItsOwnerIsDestroyedWhenItReturns) {
  Owner plugin{game().site()};
  const auto held = std::make_shared<int>();
  game().add_send_hook(on_marked([&plugin, held](const Connection& /*to*/, PacketEvent& /*event*/) {
                         EXPECT_FALSE(plugin.revoke());
                         EXPECT_EQ(++*held, 1);
                       }),
                       &plugin);
  Player& player = join();
  EXPECT_EQ(send_marked(player), SendResult::queued);
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(player.send("m!"), SendResult::queued);
  EXPECT_TRUE(plugin.revoke());
  tick();
  EXPECT_THAT(heard_besides_warming(player), ElementsAre("m!", "m!"));
}

// With an owner of another site no call is direct, which is also how it is on a system with no process fence.
TEST_P(InlineHook, ARevocationFromAnotherThreadWaitsForTheCall) {
  DrainSite elsewhere;
  Player& player = join();
  for (DrainSite* site : {&game().site(), &elsewhere}) {
    Owner plugin{*site};
    const auto calls = std::make_shared<int>();
    std::future<bool> revoked;
    const auto has_begun = [&] { return plugin.post([] {}).ready(); };
    game().add_send_hook(on_marked([&, calls](const Connection& /*to*/, PacketEvent& /*event*/) {
                           revoked = std::async(std::launch::async, [&] { return plugin.revoke(); });
                           EXPECT_TRUE(eventually(has_begun));
                           EXPECT_EQ(revoked.wait_for(100ms), std::future_status::timeout);
                           ++*calls;
                         }),
                         &plugin);
    EXPECT_EQ(send_marked(player), SendResult::queued);
    EXPECT_TRUE(revoked.get());
    EXPECT_EQ(calls.use_count(), 1);
    player.send("m!");
    EXPECT_EQ(*calls, 1);
  }
}

TEST_P(InlineHook, ARevocationWaitsForNoHookOfAnotherOwner) {
  Owner running{game().site()};
  Owner idle{game().site()};
  game().add_receive_hook([](const Connection& /*from*/, PacketEvent& /*event*/) {}, &idle);
  game().add_send_hook(on_marked([&](const Connection& /*to*/, PacketEvent& /*event*/) {
                         std::thread{[&] { EXPECT_TRUE(idle.revoke()); }}.join();
                       }),
                       &running);
  EXPECT_EQ(send_marked(join()), SendResult::queued);
}

using RevokedInFlight = WorkersTest;

// The flag is no atomic, so that ThreadSanitizer checks the order too.
TEST_F(RevokedInFlight, NoHookOrHandlerRunsOnceRevokeHasReturned) {
  Player& player = join();
  for (int round = 0; round < 150; ++round) {
    Owner plugin{game().site()};
    bool unloaded = false;
    std::atomic<int> calls{0};
    std::atomic<bool> done{false};
    const auto call = [&](const auto&... /*arguments*/) {
      calls.fetch_add(1, std::memory_order_relaxed);
      EXPECT_FALSE(unloaded);
    };
    if (round % 3 == 0) game().add_send_hook(call, &plugin);
    if (round % 3 == 1) game().add_receive_hook(call, &plugin);
    round % 3 == 2 ? game().on_packet(call, &plugin) : game().on_packet([](const Connection&, Packet) {});
    std::thread unloader{[&] {
      while (calls.load(std::memory_order_relaxed) <= round) std::this_thread::yield();
      EXPECT_TRUE(plugin.revoke());
      unloaded = true;
      done = true;
    }};
    for (bool last = false; !last;) {
      last = done;
      for (int packet = 0; packet < 200; ++packet) player.send("m");
      player.say(Texts(20, "m"));
      clock.advance(50ms);
      tick();
    }
    unloader.join();
  }
}

}  // namespace
}  // namespace tickferry::test
