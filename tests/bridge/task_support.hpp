#pragma once
#include <gmock/gmock.h>

#include <string>

#include "bridge/support.hpp"
#include "tickferry/task.hpp"

namespace tickferry::test {

/// Counts the ends of a frame that has its token for a parameter. Any thread.
class Ends {
 public:
  using Token = std::unique_ptr<Ends, void (*)(Ends*)>;

  Token token() {
    return {this, [](Ends* ends) {
              ends->thread = std::this_thread::get_id();
              ++ends->count;
            }};
  }

  std::atomic<int> count{0};
  std::atomic<std::thread::id> thread{};
};

using Statuses = std::vector<Status>;

// Static, because under UBSan clang 14 cannot compile a coroutine that several files share.
static Task<> tick_for_ever(Ends::Token /*token*/, int* ticks = nullptr) {
  for (;;) {
    co_await next_tick();
    if (ticks != nullptr) ++*ticks;
  }
}

template <class T>
static Task<> note_reply(Ticket<T> ticket, Statuses& seen, Ends::Token /*token*/ = {nullptr, nullptr}) {
  const Reply<T> reply = co_await ticket;
  seen.push_back(reply);
}

inline testing::Matcher<const Status&> Is(Outcome outcome, bool started) {
  return testing::AllOf(testing::Field(&Status::outcome, outcome), testing::Field(&Status::started, started));
}

}  // namespace tickferry::test
