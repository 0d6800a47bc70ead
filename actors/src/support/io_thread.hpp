#pragma once
#include <string>
#include <thread>
#include <utility>

#include "platform/platform.hpp"

namespace tickferry::detail {

/// A thread that calls `loop` until that returns without throwing.
template <class Loop>
std::thread start_io_thread(std::string name, Loop loop) {
  return std::thread{[own_name = std::move(name), loop] {
    platform::name_this_thread(own_name);
    for (;;) {
      try {
        return loop();
      } catch (
          ...) {  // out of memory: a peer loses a datagram or its connection, and the game keeps its process
      }
    }
  }};
}

}  // namespace tickferry::detail
