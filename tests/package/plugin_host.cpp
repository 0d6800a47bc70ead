// Loads, runs and unloads a plugin many times. It links nothing of tickferry.
// Usage: plugin_host PLUGIN ROUNDS threads|descriptors|heap [ITS_LIBRARY]
// Each of the three must not grow, nor those before it. With more than `threads`, the files must be unmapped
// too.
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/eventually.hpp"
#include "support/system.hpp"

namespace {

using namespace tickferry::test;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error{otherwise};
}

void load_run_unload(const std::vector<std::string>& files, int round, bool must_unmap) {
  const auto threads = thread_ids();
  {
    const Library plugin{files.front()};
    for (const std::string& file : files)
      require(Library::is_loaded(file),
              file + " is not among the mappings, so its absence would prove nothing");
    const int result = plugin.function<int(int)>("plugin_run")(round);
    require(result == 2 * round, "the plugin did not do its work, and gave " + std::to_string(result));
    // The kernel lists a joined thread for a moment longer.
    require(eventually([&] { return thread_ids() == threads; }), "a thread was left behind");
  }
  for (const std::string& file : files)
    require(!must_unmap || !Library::is_loaded(file), file + " is still mapped");
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 4 || argc == 5, "usage: plugin_host PLUGIN ROUNDS threads|descriptors|heap [ITS_LIBRARY]");
  std::vector<std::string> files{argv[1]};
  if (argc == 5) files.emplace_back(argv[4]);
  const int rounds = std::stoi(argv[2]);
  const std::string checked = argv[3];

  // The loader and the C library's cache of thread stacks grow at first, and a library that stays may open a
  // file.
  constexpr int warm_up = 5;
  for (int round = 0; round < warm_up; ++round) load_run_unload(files, round, checked != "threads");
  const std::size_t descriptors = open_descriptors();
  const std::size_t heap = heap_in_use();
  for (int round = warm_up; round < warm_up + rounds; ++round)
    load_run_unload(files, round, checked != "threads");
  const auto more_heap = static_cast<std::ptrdiff_t>(heap_in_use() - heap);
  const auto more_descriptors = static_cast<std::ptrdiff_t>(open_descriptors() - descriptors);

  std::cout << rounds << " loads left " << more_descriptors << " descriptors and " << more_heap << " bytes\n";
  constexpr std::ptrdiff_t smallest_allocation = 32;
  require(checked == "threads" || more_descriptors == 0, "a descriptor was left behind");
  require(checked != "heap" || more_heap < rounds * smallest_allocation, "each load leaves memory behind");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
