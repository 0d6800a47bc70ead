#include <atomic>
#include <thread>

#include "token/rig.hpp"

namespace tickferry::test {
namespace {

using Use = UsedTokens::Outcome;

TEST(UsedTokens, WhenFullItRefusesAndForgetsOnlyWhatHasExpired) {
  UsedTokens used{2};
  EXPECT_EQ(used.use({1}, 30, 0), Use::first_use);
  EXPECT_EQ(used.use({2}, 10, 0), Use::first_use);
  EXPECT_EQ(used.use({3}, 30, 9), Use::full);
  EXPECT_EQ(used.use({2}, 10, 9), Use::used_before);
  EXPECT_EQ(used.use({3}, 30, 10), Use::first_use);
  EXPECT_EQ(used.use({1}, 30, 29), Use::used_before);
}

TEST(UsedTokens, AClockThatIsSetBackRevivesNoToken) {
  UsedTokens used;
  EXPECT_EQ(used.use({1}, 10, 0), Use::first_use);
  EXPECT_EQ(used.use({2}, 60, 20), Use::first_use);
  EXPECT_EQ(used.use({1}, 10, 5), Use::expired);
  EXPECT_EQ(used.use({3}, 11, 5), Use::first_use);
}

TEST(UsedTokens, OfThreadsThatRaceOneWins) {
  UsedTokens used;
  std::atomic<int> wins{0};
  const auto race = [&] {
    for (std::uint8_t id = 0; id < 200; ++id) wins += used.use({id}, 10, 0) == Use::first_use ? 1 : 0;
  };
  std::thread rival{race};
  race();
  rival.join();
  EXPECT_EQ(wins, 200);
}

}  // namespace
}  // namespace tickferry::test
