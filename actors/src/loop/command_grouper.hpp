#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include "loop/driver.hpp"

namespace tickferry::detail {

/// Broadcasts name every connection in turn, again and again. With its commands side by side, a connection is
/// woken once, and its frames share datagrams. One loop's thread.
class CommandGrouper {
 public:
  /// Keeps each connection's order, and the order in which the connections first occur.
  void group(CommandList& list) {
    // A control may matter to other connections, so nothing is moved past one.
    if (list.shared_batches.empty() || !list.controls.empty()) return;
    std::vector<Command>& commands = list.commands;
    next_.resize(commands.size());
    scattered_ = commands;
    // Places count from 1, so that 0 ends a connection's chain.
    for (std::size_t place = commands.size(); place != 0; --place)
      next_[place - 1] = std::exchange(commands[place - 1].driver->chain, static_cast<std::uint32_t>(place));
    auto out = commands.begin();
    for (const Command& command : scattered_) {
      for (std::uint32_t place = std::exchange(command.driver->chain, 0); place != 0;
           place = next_[place - 1])
        *out++ = scattered_[place - 1];
    }
  }

 private:
  std::vector<Command> scattered_;
  std::vector<std::uint32_t> next_;
};

}  // namespace tickferry::detail
