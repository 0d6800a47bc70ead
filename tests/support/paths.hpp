#pragma once
#include <string>

namespace tickferry::test {

/// Such as source_path("config/example.toml").
std::string source_path(const std::string& name = {});

// Programs that tests run.
extern const char* const command_path;
extern const char* const node_path;
extern const char* const plugin_path;

}  // namespace tickferry::test
