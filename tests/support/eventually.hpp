#pragma once
#include <algorithm>
#include <chrono>
#include <thread>

namespace tickferry::test {

/// For what another thread, a process or a socket does, which cannot signal a test. False after a minute.
template <class Condition>
bool eventually(const Condition& condition) {
  using std::chrono::microseconds;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (microseconds pause{20}; !condition(); pause = std::min(pause * 5 / 4, microseconds{1000})) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace tickferry::test
