#pragma once
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <ostream>
#include <thread>
#include <vector>

#include "tickferry/drain_site.hpp"

namespace tickferry {

inline std::ostream& operator<<(std::ostream& out, Outcome outcome) { return out << to_string(outcome); }

namespace test {

using namespace std::chrono_literals;
using Order = std::vector<int>;

struct Echo {
  using Reply = int;
  int value = 0;
};

/// A flag that one thread raises and others wait for.
class Signal {
 public:
  void raise() { raised_ = true; }
  void wait() const {
    while (!raised_) std::this_thread::yield();
  }

 private:
  std::atomic<bool> raised_{false};
};

template <class Work>
void on_another_thread(Work work) {
  std::thread{std::move(work)}.join();
}

/// Whether the ticket is ready, with this outcome and this answer to "did it start?".
template <class T>
testing::AssertionResult ended(Ticket<T>& ticket, Outcome outcome, bool started) {
  const auto reply = ticket.poll();
  if (!reply) return testing::AssertionFailure() << "the ticket is not ready";
  if (reply->outcome == outcome && reply->started == started) return testing::AssertionSuccess();
  return testing::AssertionFailure() << reply->outcome << (reply->started ? ", started" : ", not started");
}

template <class T>
testing::AssertionResult never_ran(Ticket<T>& ticket, Outcome outcome) {
  return ended(ticket, outcome, false);
}

template <class T>
testing::AssertionResult ran(Ticket<T>& ticket, Outcome outcome = Outcome::done) {
  return ended(ticket, outcome, true);
}

/// A site of eight places on a clock that stands still, with the test's thread as its game thread.
struct SiteTest : testing::Test {
  SiteTest() { site.bind(); }

  /// A job that notes its number in `order`.
  auto note(int number) {
    return [this, number] { order.push_back(number); };
  }

  void handle_echo() {
    site.handle<Echo>([this](Echo echo) { return order.emplace_back(echo.value); }, "echo");
  }

  void defer_echo() {
    site.handle<Echo>([this](Echo, Promise<int> promise) { promises.push_back(std::move(promise)); });
  }

  ManualClock clock;
  Order order;
  DrainSite site{{.capacity = 8, .max_keys = 3, .key_lifetime = 1min}, &clock};
  std::vector<Promise<int>> promises;
};

}  // namespace test
}  // namespace tickferry
