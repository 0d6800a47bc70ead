#pragma once
// Measures each compressor in the library's own chain, with no cipher.
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analyze/workload.hpp"

namespace tickferry::cli {

/// One setting, and what it does with the batches that it was given.
struct Trial {
  Compression compression = Compression::none;
  int level = 1;  ///< For deflate.
  std::uint64_t frames = 0;
  std::uint64_t wire_bytes = 0;
  double compress_seconds = 0;
  double decompress_seconds = 0;

  /// Such as "deflate 6".
  [[nodiscard]] std::string name() const;
};

using ProgressSink = std::function<void(const std::string&)>;

/// Every compressor and level, and `off` too if the configuration has that. One that its format lacks is
/// measured in a format that has it. Throws std::runtime_error if one does not give the batches back.
std::vector<Trial> try_compressors(const Batches& batches, const Config& config,
                                   const ProgressSink& progress);

}  // namespace tickferry::cli
