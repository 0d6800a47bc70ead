#include "support/paths.hpp"

namespace tickferry::test {

std::string source_path(const std::string& name) { return SOURCE_DIR "/" + name; }

const char* const command_path = PATH_OF_tickferry_command;
const char* const node_path = PATH_OF_actors_test;
const char* const plugin_path = PATH_OF_bridge_test_plugin;

}  // namespace tickferry::test
