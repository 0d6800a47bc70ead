// Closures that the game thread calls with no locked instruction.
#include "tickferry/detail/game_closure.hpp"

#include <thread>

#include "bridge/support.hpp"

namespace tickferry::test {
namespace {

struct GameClosures : SiteTest {
  using Held = std::shared_ptr<int>;

  static inline std::atomic<int> fences{0};
  static void count_fence() noexcept { ++fences; }

  GameClosures() {
    fences = 0;
    site.bind();
  }
  [[nodiscard]] detail::GameClosure make(const Owner* owner,
                                         detail::ProcessFence fence = &count_fence) const {
    return {site, owner, fence, new Held{held}, [](void* object) { delete static_cast<Held*>(object); }};
  }
  static bool call(const detail::GameClosure& closure) {
    return closure.lend_directly<Held>([](const Held& count) { ++*count; });
  }

  Owner plugin{site};
  Held held = std::make_shared<int>();
};

TEST_F(GameClosures, OnlyARevocationFromAnotherThreadRunsTheFence) {
  Owner other{site};
  Owner with_none{site};
  const detail::GameClosure first = make(&plugin);
  const detail::GameClosure second = make(&other);
  EXPECT_TRUE(call(first) && call(second));
  EXPECT_TRUE(plugin.revoke());
  std::thread{[&] { EXPECT_TRUE(with_none.revoke()); }}.join();
  EXPECT_EQ(fences, 0);
  std::thread{[&] { EXPECT_TRUE(other.revoke()); }}.join();
  EXPECT_EQ(fences, 1);
  EXPECT_FALSE(call(first) || call(second));
  EXPECT_EQ(*held, 2);
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(GameClosures, WithNoFenceOrAnotherSitesOwnerEachOwnedCallIsGuarded) {
  DrainSite elsewhere;
  const Owner stranger{elsewhere};
  EXPECT_TRUE(call(make(nullptr, nullptr)));
  EXPECT_FALSE(call(make(&stranger)));
  const detail::GameClosure closure = make(&plugin, nullptr);
  EXPECT_FALSE(call(closure));
  EXPECT_TRUE(closure.guarded().lend<Held>([](const Held& count) { ++*count; }));
  EXPECT_EQ(*held, 2);
}

TEST_F(GameClosures, ARevocationInsideNestedCallsEndsWithTheOutermost) {
  const detail::GameClosure closure = make(&plugin);
  closure.lend_directly<Held>([&](const Held& /*outer*/) {
    EXPECT_TRUE(closure.lend_directly<Held>([&](const Held& /*inner*/) { EXPECT_FALSE(plugin.revoke()); }));
    EXPECT_FALSE(call(closure));
    EXPECT_EQ(held.use_count(), 2);
  });
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace tickferry::test
