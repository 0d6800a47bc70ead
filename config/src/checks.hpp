#pragma once
#include "report.hpp"
#include "tickferry/config.hpp"

namespace tickferry::settings {

/// Reports values outside their range, and keys that contradict each other. It opens no file.
void check(Config config, Report& report);

}  // namespace tickferry::settings
