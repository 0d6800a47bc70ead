#include <gtest/gtest.h>

#include <deque>

#include "net/enet/link_watch.hpp"

namespace tickferry::test {
namespace {

/// A sender that ticks every 10 ms, and a link with an endless queue.
struct WatchedLink {
  struct Ping {
    std::uint32_t sent_at;
    std::uint32_t answered_at;
  };

  void run(std::uint32_t time, std::uint32_t bytes_per_tick) {
    held_ticks = longest_queue = 0;
    for (const std::uint32_t until = now + time; now != until; now += 10) {
      queued -= std::min(queued, 10 * bytes_per_ms);
      for (; !pings.empty() && pings.front().answered_at <= now; pings.pop_front())
        watch.note_arrival(pings.front().sent_at, now);
      if (watch.update(now)) ping();
      if (watch.is_behind()) {
        ++held_ticks;
        continue;
      }
      queued += bytes_per_tick;
      longest_queue = std::max(longest_queue, queued / bytes_per_ms);
      if (watch.note_sent(bytes_per_tick, now)) ping();
    }
  }
  void ping() {
    if (++pings_sent % 10 >= lost_in_ten) pings.push_back({now, now + queued / bytes_per_ms + round_trip});
  }

  detail::enet::LinkWatch watch;
  std::uint32_t bytes_per_ms = 50;
  std::uint32_t round_trip = 40;
  std::uint32_t lost_in_ten = 0;  // in a row
  std::uint32_t now = 1000;
  std::uint32_t queued = 0;
  std::deque<Ping> pings;
  std::uint32_t pings_sent = 0;
  std::uint32_t held_ticks = 0;
  std::uint32_t longest_queue = 0;  // in ms
};

TEST(EnetLinkWatch, ALinkThatKeepsUpIsNeverBehindThoughPingsAreLost) {
  WatchedLink link;
  link.bytes_per_ms = 1000;
  link.lost_in_ten = 2;
  link.run(60'000, 6000);
  EXPECT_EQ(link.held_ticks, 0U);
}

TEST(EnetLinkWatch, AnOverrunLinksQueueStaysShortAndTheLinkBusy) {
  for (const std::uint32_t bytes_per_tick : {510U, 600U, 1200U}) {
    WatchedLink link;
    link.run(120'000, bytes_per_tick);
    EXPECT_LT(link.longest_queue, 1500U) << bytes_per_tick;
    EXPECT_GT((12'000 - link.held_ticks) * bytes_per_tick, 120'000 * link.bytes_per_ms * 9 / 10)
        << bytes_per_tick;
  }
}

TEST(EnetLinkWatch, ALongerRouteHoldsFramesOnlyOnce) {
  WatchedLink link;
  link.run(2000, 400);
  link.round_trip = 900;
  link.run(3000, 400);
  EXPECT_GT(link.held_ticks, 0U);
  link.run(60'000, 400);
  EXPECT_EQ(link.held_ticks, 0U);
}

TEST(EnetLinkWatch, ALightSenderIsNotHeldByADelayAndNeedsFewPings) {
  WatchedLink link;
  link.run(2000, 40);
  link.round_trip = 2000;
  link.run(58'000, 40);
  EXPECT_EQ(link.held_ticks, 0U);
  EXPECT_LT(link.pings_sent, 60U);
}

}  // namespace
}  // namespace tickferry::test
