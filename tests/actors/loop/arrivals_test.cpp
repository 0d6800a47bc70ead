#include "loop/arrivals.hpp"

#include "actors/loop/parts.hpp"

namespace tickferry::test::parts {
namespace {

std::vector<ConnectionMailbox*> next_actors(Arrivals& arrivals) {
  std::vector<ConnectionMailbox*> actors;
  for (const Arrivals::Arrival& arrival : arrivals.next_slice(2)) actors.push_back(arrival.actor);
  return actors;
}

TEST(ArrivalsAlone, TheLoopIsToldOnceUntilItHasFoundNone) {
  Surroundings a, b, c;
  Arrivals arrivals;
  EXPECT_TRUE(arrivals.add({&a, nullptr, nullptr}));
  EXPECT_FALSE(arrivals.add({&b, nullptr, nullptr}));
  EXPECT_THAT(next_actors(arrivals), ElementsAre(&a, &b));
  EXPECT_FALSE(arrivals.add({&c, nullptr, nullptr}));
  EXPECT_THAT(next_actors(arrivals), ElementsAre(&c));
  EXPECT_THAT(next_actors(arrivals), IsEmpty());
  EXPECT_TRUE(arrivals.add({&a, nullptr, nullptr}));
}

TEST(ArrivalsAlone, AConnectionThatEndsIsNeverHandedOut) {
  Surroundings stays, ends;
  Arrivals arrivals;
  for (Surroundings* each : {&stays, &ends, &ends, &stays}) arrivals.add({each, nullptr, nullptr});
  EXPECT_THAT(next_actors(arrivals), ElementsAre(&stays, &ends));
  arrivals.add({&ends, nullptr, nullptr});
  arrivals.forget(ends);
  EXPECT_THAT(next_actors(arrivals), ElementsAre(nullptr, &stays));
  EXPECT_THAT(next_actors(arrivals), IsEmpty());
}

}  // namespace
}  // namespace tickferry::test::parts
