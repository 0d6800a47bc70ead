// The queue of the slow checks.
#include "net/bedrock/examiner.hpp"

#include <gmock/gmock.h>

#include <future>

#include "login/keys.hpp"
#include "support/eventually.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;

struct Examining : testing::Test {
  struct Named final : authority::Check {
    Named(Examining& test, std::string its_name, std::function<void(authority::KeySet&)> its_work)
        : owner{test}, name{std::move(its_name)}, work{std::move(its_work)} {}
    void run(authority::KeySet& key_set) override {
      if (work) work(key_set);
      owner.note(name);
    }
    void refuse(const authority::Refusal& why) override {
      owner.note(name + (why.try_later ? " later" : " never"));
    }

    Examining& owner;
    std::string name;
    std::function<void(authority::KeySet&)> work;
  };

  ~Examining() override { keys.hold(false); }

  /// The name's first letter is its machine.
  void submit(const std::string& name, std::size_t bytes = 0,
              std::function<void(authority::KeySet&)> work = {}) {
    examiner->submit("127.0.0." + std::to_string(name[0]) + ':' + std::to_string(++port), bytes,
                     std::make_unique<Named>(*this, name, std::move(work)));
  }
  /// Keeps the thread busy until the promise is kept.
  std::promise<void> block() {
    std::promise<void> release;
    const auto began = std::make_shared<std::promise<void>>();
    submit("x", 0, [began, released = release.get_future().share()](authority::KeySet& /*keys*/) {
      began->set_value();
      released.wait();
    });
    began->get_future().wait();
    return release;
  }
  void note(std::string text) {
    const std::lock_guard lock{mutex};
    notes.push_back(std::move(text));
  }
  std::vector<std::string> first_notes(std::size_t count) {
    EXPECT_TRUE(eventually([&] {
      const std::lock_guard lock{mutex};
      return notes.size() >= count;
    }));
    const std::lock_guard lock{mutex};
    return notes;
  }

  int port = 0;
  std::mutex mutex;
  std::vector<std::string> notes;
  KeyCallback keys;
  ManualClock clock;
  std::optional<authority::Examiner> examiner{
      std::in_place, authority::Examiner::Room{.checks = 4, .bytes = 400},
      authority::KeySource::of({}, keys.callback()), &clock, [](LogLevel, std::string_view) {}};
};

TEST_F(Examining, MachinesTakeTurns) {
  std::promise<void> release = block();
  for (const char* name : {"a1", "a2", "a3", "b1"}) submit(name);
  release.set_value();
  EXPECT_THAT(first_notes(5), ElementsAre("x", "a1", "b1", "a2", "a3"));
}

TEST_F(Examining, WhenItIsFullTheMachineWithTheMostGivesWay) {
  std::promise<void> release = block();
  for (const char* name : {"a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3"}) submit(name);
  EXPECT_THAT(first_notes(2), ElementsAre("a5 later", "b3 later"));
  release.set_value();
  EXPECT_THAT(first_notes(9),
              ElementsAre("a5 later", "b3 later", "x", "a4 later", "a3 later", "a1", "b1", "a2", "b2"));
}

TEST_F(Examining, BytesCountToo) {
  std::promise<void> release = block();
  submit("a1", 350);
  submit("b1", 360);
  submit("c1", 10);
  release.set_value();
  EXPECT_THAT(first_notes(4), ElementsAre("b1 later", "x", "a1 later", "c1"));
}

TEST_F(Examining, ThoseWhoWaitForKeysHaveRoomOfTheirOwn) {
  keys.hold(true);
  for (const char* name : {"a1", "a2", "a3", "a4", "a5"}) {
    submit(name, 0, [](authority::KeySet& key_set) { key_set.find("first"); });
    block().set_value();
  }
  EXPECT_THAT(first_notes(6), ElementsAre("x", "x", "x", "x", "a5 later", "x"));
  keys.hold(false);
  EXPECT_THAT(first_notes(10), testing::IsSupersetOf({"a1", "a2", "a3", "a4"}));
}

TEST_F(Examining, WhatACheckThrowsEndsThatCheckAlone) {
  submit("a1", 0, [](authority::KeySet& /*keys*/) { throw authority::Refusal{"no"}; });
  submit("a2", 0, [](authority::KeySet& /*keys*/) { throw std::bad_alloc{}; });
  submit("a3");
  EXPECT_THAT(first_notes(3), ElementsAre("a1 never", "a2 later", "a3"));
}

TEST_F(Examining, ItsEndDestroysThoseThatWaitAndCallsNone) {
  const auto held = std::make_shared<int>();
  submit("a1", 0, [held](authority::KeySet& /*keys*/) {
    throw authority::KeysPending{TimePoint{std::chrono::hours{1}}};
  });
  block().set_value();
  examiner.reset();
  EXPECT_THAT(notes, ElementsAre("x"));
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace tickferry::test
