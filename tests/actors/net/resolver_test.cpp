// Names, with a stand-in for the system's resolver.
#include "net/resolver.hpp"

#include <future>

#include "actors/net/enet_rig.hpp"
#include "net/listeners.hpp"

namespace tickferry::test::resolving {
namespace {

using detail::Resolved;
using testing::ElementsAre;

struct Names : testing::Test {
  ~Names() override { released.set_value(); }

  /// A name that begins with "stuck" has no answer until the test is over.
  static Resolved look_up(const std::string& name, const std::shared_future<void>& release,
                          std::atomic<int>& count) {
    ++count;
    if (name.starts_with("stuck")) release.wait();
    if (name == "unknown") throw std::runtime_error{"no such name"};
    return name == "six" ? Resolved{{"::1"}} : Resolved{{"::1", "127.0.0.1"}};
  }
  std::unique_ptr<detail::Resolver> make_resolver() {
    return std::make_unique<detail::Resolver>(
        [this](const std::string& name) { return look_up(name, release, lookups); }, &clock);
  }
  std::future<Resolved> ask(const std::string& name, Duration timeout = 1h) {
    const auto answer = std::make_shared<std::promise<Resolved>>();
    resolver->resolve(name, timeout, [answer](const Resolved& resolved) { answer->set_value(resolved); });
    return answer->get_future();
  }
  End dial(const std::string& name, std::uint16_t port = 1) {
    return End{listeners.connect("enet://" + name + ':' + std::to_string(port), {.format = Format::raw}, {})
                   .transport};
  }

  ManualClock clock;
  std::atomic<int> lookups = 0;
  std::promise<void> released;
  const std::shared_future<void> release = released.get_future();
  const std::unique_ptr<detail::Resolver> resolver = make_resolver();
  detail::Listeners listeners{{}, make_resolver()};
};

TEST_F(Names, ANumberIsAnsweredAtOnceAndLocalhostByTheSystem) {
  EXPECT_EQ(ask("::1").wait_for(0s), std::future_status::ready);
  EXPECT_EQ(lookups, 0);
  EXPECT_EQ(detail::look_up_host("localhost").hosts.at(0), "127.0.0.1");
}

TEST_F(Names, OneThatIsStuckIsAskedForOnceAndHoldsUpNoOther) {
  for (int count = 0; count < 20; ++count) ask("stuck");
  EXPECT_THAT(ask("both").get().hosts, ElementsAre("::1", "127.0.0.1"));
  EXPECT_TRUE(eventually([&] { return lookups == 2; }));
}

TEST_F(Names, ADeadlinePassesWhileEveryLookupIsStuck) {
  for (int count = 0; count < 20; ++count) ask("stuck" + std::to_string(count));
  ASSERT_TRUE(eventually([&] { return lookups == 8; }));
  auto hasty = ask("both", 5s);
  clock.advance(5s);
  EXPECT_THAT(hasty.get().failure, HasSubstr("cannot look up both: no answer within"));
  EXPECT_EQ(resolver->stuck().size(), 8U);
}

TEST_F(Names, StoppingAnswersWithoutTheSystem) {
  auto waiting = ask("stuck");
  resolver->stop();
  EXPECT_THAT(waiting.get().failure, HasSubstr("the runtime has ended"));
}

TEST_F(Names, EnetTakesTheIpv4AddressAndSaysIfThereIsNone) {
  EnetHost server = EnetHost::listen(loopback, 0);
  const End client = dial("both", server.port());
  client.send({1});
  EXPECT_EQ(End{accept_one(server)}.inlet->after(1).frames.at(0), Bytes{1});
  EXPECT_THAT(dial("six").inlet->at_end().ending, HasSubstr("six has no IPv4 address"));
  EXPECT_EQ(dial("unknown").inlet->at_end().ending, "cannot look up unknown: no such name");
}

TEST_F(Names, NeitherConnectingNorAShutdownWaitsForALookup) {
  EXPECT_TRUE(dial("stuck").send({1}));
  ASSERT_TRUE(eventually([&] { return lookups == 1; }));
  listeners.close();
  clock.advance(1s);
  EXPECT_THAT(listeners.stuck(), ElementsAre("the system is looking up stuck"));
}

}  // namespace
}  // namespace tickferry::test::resolving
