#pragma once
// What the hosts of ENet and RakNet have in common.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <utility>

#include "platform/platform.hpp"

namespace tickferry::detail {

/// A host's loop on its I/O thread. The destructor waits until the loop has delivered what it can.
template <class Loop>
class OnOwnThread : public Loop {
 public:
  using Loop::Loop;
  ~OnOwnThread() {
    this->stop();
    thread_.join();
  }

 private:
  std::thread thread_{[this] {
    platform::name_this_thread(Loop::thread_name);
    this->run();
  }};
};

/// `owner` stands before the option's name, as "EnetOptions::" does.
inline void check_option(const char* owner, const char* name, auto value, std::int64_t least,
                         std::int64_t most) {
  if (std::cmp_less(value, least) || std::cmp_greater(value, most))
    throw std::invalid_argument{fmt::format("{}{} must be {} to {}", owner, name, least, most)};
}

template <class Options>
void check_host_options(const char* owner, const Options& options, std::int64_t most_peers,
                        std::int64_t most_bytes) {
  constexpr std::int64_t hour_in_ms = 3'600'000;
  check_option(owner, "max_connections", options.max_connections, 1, most_peers);
  check_option(owner, "max_frame", options.max_frame, 1, most_bytes);
  check_option(owner, "window_bytes", options.window_bytes, 1, most_bytes);
  check_option(owner, "timeout", options.timeout.count(), 1, hour_in_ms);
  check_option(owner, "drain_timeout", options.drain_timeout.count(), 0, hour_in_ms);
}

/// For a listener or a client: room for the largest batch, even if compression has made it larger.
constexpr std::size_t frame_limit_for(std::size_t max_batch, std::size_t least, std::size_t most) {
  return std::clamp(max_batch + max_batch / 4, least, most);
}

}  // namespace tickferry::detail
