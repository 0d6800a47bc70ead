#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "source.hpp"

namespace tickferry::cli {

struct TopOptions {
  std::vector<std::string> addresses{};
  SourceOptions source{};
  Duration interval = std::chrono::seconds{1};
  std::uint64_t count = 0;  ///< Frames of plain text. 0: a live view on a terminal, else one frame.
};

/// After plain text, throws std::runtime_error if a server was down in the last frame.
void run_top(const TopOptions& options);

}  // namespace tickferry::cli
