#pragma once
// Gives a test program a wall clock of its own to step, as ENet and RakNet read it. For one file of a
// program.
#include <sys/time.h>

#include <atomic>
#include <ctime>

namespace tickferry::test {
inline std::atomic<long> wall_clock_offset_seconds{0};
}

// NOLINTNEXTLINE(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
extern "C" int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec + tickferry::test::wall_clock_offset_seconds, now.tv_nsec / 1000};
  return 0;
}
