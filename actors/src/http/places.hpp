#pragma once
#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include "http/message.hpp"

namespace tickferry::detail::http {

/// Bounds one listener's requests that wait for a game thread, so that a worker is left to refuse the next.
/// Any thread.
class Places {
 public:
  /// `count` is `operations.threads`.
  explicit Places(std::size_t count) noexcept : count_{count} {}

  /// It is held for as long as the result lives. Throws a Refusal if none is free.
  [[nodiscard]] auto take() {
    std::size_t seen = taken_.load();
    while (seen < count_ && !taken_.compare_exchange_weak(seen, seen + 1)) {
    }
    if (seen >= count_) {
      throw Refusal{
          503,
          "as many operations as operations.threads, " + std::to_string(count_) + ", are in progress",
          {{"Retry-After", "1"}}};
    }
    const auto leave = [](std::atomic<std::size_t>* taken) { --*taken; };
    return std::unique_ptr<std::atomic<std::size_t>, decltype(leave)>{&taken_, leave};
  }

 private:
  const std::size_t count_;
  std::atomic<std::size_t> taken_{0};
};

}  // namespace tickferry::detail::http
