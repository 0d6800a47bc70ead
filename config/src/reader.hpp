#pragma once
#include <string_view>

#include "document.hpp"
#include "report.hpp"
#include "tickferry/config.hpp"

namespace tickferry::settings {

/// The table at a dotted `path`; the document itself for an empty one. Throws ConfigError.
const Node& select_table(const Node& document, std::string_view path, std::string_view source);

/// Reports unknown keys and wrong types. Ranges, and rules between keys, are left to check().
Config read(const Node& root, Report& report);

}  // namespace tickferry::settings
