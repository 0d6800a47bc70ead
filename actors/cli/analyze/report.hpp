#pragma once
// What `analyze` prints.
#include <optional>
#include <string>
#include <vector>

#include "analyze/compressors.hpp"
#include "analyze/workload.hpp"

namespace tickferry::cli {

struct Analysis {
  Config config{};
  std::optional<CompressionOptions> current{};  ///< The configuration file's, if there is one.
  Workload workload{};
  std::vector<Trial> trials{};
};

std::string analysis_as_text(const Analysis& analysis);
std::string analysis_as_json(const Analysis& analysis);

}  // namespace tickferry::cli
