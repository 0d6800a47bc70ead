#include "net/accept_queue.hpp"

#include <gmock/gmock.h>

namespace tickferry::test::accepting {
namespace {

struct Caller final : Transport {
  Caller(std::string address, std::vector<std::string>& log) : from{std::move(address)}, abandoned{log} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  [[nodiscard]] std::string describe_address() const override { return from; }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return true; }
  void abandon(Cause cause) override { abandoned.push_back(from + ' ' + std::string{to_string(cause)}); }

  std::string from;
  std::vector<std::string>& abandoned;
};

struct AcceptQueue : testing::Test {
  bool offer(const char* address) { return queue.offer(std::make_unique<Caller>(address, abandoned)); }

  std::vector<std::string> abandoned;
  int wakes = 0;
  detail::AcceptQueue queue{3, {}, [this] { ++wakes; }};
};

TEST_F(AcceptQueue, TheOldestOfTheMachineWithMostGivesWay) {
  for (const char* address : {"192.0.2.1:1", "[2001:db8::1]:1", "[2001:db8::2]:1"})
    EXPECT_TRUE(offer(address));
  EXPECT_FALSE(queue.has_room_for("192.0.2.1:2"));
  EXPECT_FALSE(offer("192.0.2.1:2"));
  EXPECT_TRUE(offer("192.0.2.3:1"));
  EXPECT_THAT(abandoned, testing::ElementsAre("192.0.2.1:2 too_many_connections",
                                              "[2001:db8::1]:1 too_many_connections"));
  EXPECT_EQ(queue.take()->describe_address(), "192.0.2.1:1");
  EXPECT_EQ(queue.refused(), 2U);
}

TEST_F(AcceptQueue, ItWakesOnceForEachTimeThatItStopsBeingEmpty) {
  offer("a"), offer("b");
  EXPECT_EQ(wakes, 1);
  while (queue.take()) continue;
  offer("c");
  EXPECT_EQ(wakes, 2);
}

TEST_F(AcceptQueue, APauseKeepsThoseWhoWaitAndACloseDoesNot) {
  offer("in");
  queue.set_accepting(false);
  EXPECT_FALSE(offer("late"));
  queue.close();
  queue.set_accepting(true);
  EXPECT_FALSE(queue.is_accepting());
  EXPECT_THAT(abandoned, testing::ElementsAre("late shutdown", "in shutdown"));
}

}  // namespace
}  // namespace tickferry::test::accepting
