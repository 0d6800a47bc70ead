// Starts a plugin, and ends the process with no shutdown. Usage: exit_host PLUGIN
#include <cstdlib>

#include "support/system.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const tickferry::test::Library plugin{argv[1]};
  std::exit(plugin.function<int(int)>("plugin_start")(21) == 42 ? 0 : 1);  // which does not unload it
}
