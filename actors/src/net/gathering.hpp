#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

/// Says how long a socket's reader lets datagrams gather. To wake it, and then a loop, for each one costs
/// several times what the datagram does. A small or quiet server waits for nothing. The reader's thread.
class Gathering {
 public:
  static constexpr Duration longest = std::chrono::milliseconds{2};

  /// After the socket has been read until it was empty, with the count of its datagrams and of all peers.
  [[nodiscard]] Duration after(std::size_t datagrams, std::size_t peers, TimePoint now) noexcept {
    constexpr std::size_t few = 32;
    constexpr std::size_t many = 200;
    constexpr int enough = 30;  // for one read, and far from what fills a socket
    if (datagrams == 0) return {};
    const Duration gap = (now - std::exchange(last_read_, now)) / static_cast<std::int64_t>(datagrams);
    const Duration most = longest * static_cast<int>(std::min(peers, many)) / static_cast<int>(many);
    return peers < few || gap > most / 2 ? Duration{} : std::min(most, enough * gap);
  }

 private:
  TimePoint last_read_{};
};

}  // namespace tickferry::detail
