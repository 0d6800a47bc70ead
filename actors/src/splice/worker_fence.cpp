#include <chrono>
#include <thread>

#include "tickferry/detail/splice_link.hpp"

namespace tickferry::detail {

// In real time, since the host's worker knows no other.
bool WorkerFence::wait(const FlushHost& flush_host) {
  if (const auto last = last_.lock(); last && !*last) return false;
  const auto passed = std::make_shared<std::atomic<bool>>(false);
  last_ = passed;
  flush_host([passed] { *passed = true; });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  while (!*passed && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return *passed;
}

}  // namespace tickferry::detail
