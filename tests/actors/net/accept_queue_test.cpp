#include "net/accept_queue.hpp"

#include <gmock/gmock.h>

namespace tickferry::test::accepting {
namespace {

struct Caller final : Transport {
  explicit Caller(std::string address) : from{std::move(address)} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  [[nodiscard]] std::string describe_address() const override { return from; }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return true; }

  std::string from;
};

TEST(AcceptQueue, TheOldestOfTheMachineWithMostGivesWay) {
  detail::AcceptQueue queue{3};
  for (const char* address : {"192.0.2.1:1", "192.0.2.2:1", "192.0.2.2:2"}) {
    EXPECT_FALSE(queue.is_full());
    queue.add(std::make_unique<Caller>(address));
  }
  EXPECT_TRUE(queue.is_full());
  EXPECT_EQ(queue.give_way_to("192.0.2.1:2"), nullptr);
  EXPECT_EQ(queue.give_way_to("192.0.2.3:1")->describe_address(), "192.0.2.2:1");
  EXPECT_EQ(queue.take()->describe_address(), "192.0.2.1:1");
}

}  // namespace
}  // namespace tickferry::test::accepting
