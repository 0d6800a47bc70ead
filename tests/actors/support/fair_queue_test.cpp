#include "support/fair_queue.hpp"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <random>

namespace tickferry::detail {
namespace {

TEST(FairQueueAlone, WhoeverIsErasedGetsNoTurnAndTheRestKeepTheirOrder) {
  std::minstd_rand random{1};
  FairQueue<std::size_t> queue;
  std::array<FairQueue<std::size_t>::Place, 50> places{};
  std::deque<std::size_t> model;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t user = random() % places.size();
    if (std::erase(model, user) != 0) {
      queue.erase(places.at(user));
    } else if (random() % 4 != 0 || model.empty()) {
      queue.push(model.emplace_back(user), places.at(user));
    } else {
      ASSERT_EQ(queue.pop(), model.front());
      model.pop_front();
    }
    ASSERT_EQ(queue.size(), model.size());
  }
}

}  // namespace
}  // namespace tickferry::detail
