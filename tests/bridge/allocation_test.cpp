// A program of its own, because it counts every allocation in the process.
#include <cstdlib>
#include <new>

#include "bridge/support.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TICKFERRY_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define TICKFERRY_SANITIZED
#endif
#endif

namespace {
std::atomic<long> allocations{0};
std::atomic<long> releases{0};
}  // namespace

#ifdef TICKFERRY_SANITIZED
// A sanitizer owns operator new, and calls these.
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, std::size_t),
                                                         void (*)(const volatile void*));
const int hooks = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, std::size_t) { ++allocations; }, [](const volatile void*) { ++releases; });
#else
void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size != 0 ? size : 1)) return memory;
  throw std::bad_alloc{};
}
void operator delete(void* memory) noexcept {
  if (memory != nullptr) ++releases;
  std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
#endif

namespace tickferry::test {
namespace {

struct Allocations : SiteTest {
  /// Allocations in 1000 round trips, once the site's vectors have grown.
  template <class Send>
  long in_round_trips(Send send) {
    const auto round_trip = [&] {
      auto ticket = send();
      site.drain();
      EXPECT_EQ(ticket.wait().value(), 1);
    };
    round_trip();
    const long before = allocations;
    for (int n = 0; n < 1000; ++n) round_trip();
    return allocations - before;
  }
};

TEST_F(Allocations, OneForEachRequestOrPost) {
  site.handle<Echo>([](Echo echo) { return echo.value; });
  EXPECT_EQ(in_round_trips([&] { return site.request(Echo{1}, 1s); }), 1000);
  EXPECT_EQ(in_round_trips([&] { return site.post([] { return 1; }); }), 1000);
}

TEST_F(Allocations, OwnersAndPromisesAddNone) {
  Owner plugin{site};
  plugin.handle<Echo>([](Echo echo, Promise<int> promise) { promise.fulfil(echo.value); });
  EXPECT_EQ(in_round_trips([&] { return plugin.request(Echo{1}, 1s); }), 1000);
}

TEST_F(Allocations, NoneInAnEmptyDrain) {
  const long before = allocations;
  for (int n = 0; n < 1000; ++n) site.drain();
  EXPECT_EQ(allocations - before, 0);
}

TEST_F(Allocations, EndedJobsDoNotPileUpWithoutDrains) {
  const long before = allocations - releases;
  for (int n = 0; n < 10'000; ++n) site.post([] {}).cancel();
  EXPECT_LT(allocations - releases - before, 200);
}

}  // namespace
}  // namespace tickferry::test
