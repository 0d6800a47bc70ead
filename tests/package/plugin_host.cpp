// Loads, runs and unloads a plugin 50 times. It links nothing of tickferry. Usage: plugin_host PLUGIN
#include <dlfcn.h>
#include <malloc.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

namespace fs = std::filesystem;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error{otherwise};
}

std::ptrdiff_t count_entries(const char* folder) { return std::distance(fs::directory_iterator{folder}, {}); }

// The kernel lists a joined thread for a moment longer.
bool only_this_thread_is_left() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (count_entries("/proc/self/task") != 1) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

bool is_mapped(const std::string& file) {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(file)) return true;
  }
  return false;
}

std::ptrdiff_t heap_in_use() {
  const auto heap = mallinfo2();
  return static_cast<std::ptrdiff_t>(heap.uordblks + heap.hblkhd);
}

void load_run_unload(const std::string& file, int round) {
  const std::ptrdiff_t descriptors = count_entries("/proc/self/fd");
  void* plugin = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) throw std::runtime_error{dlerror()};
  require(is_mapped(file), "the plugin is not among the mappings, so its absence would prove nothing");
  const auto run = reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_run"));
  require(run != nullptr && run(round) == 2 * round, "the plugin did not do its work");
  require(only_this_thread_is_left(), "a thread was left behind");
  require(dlclose(plugin) == 0 && !is_mapped(file), "the plugin is still mapped");
  // A dependency that stays loaded may open a file once.
  require(round == 0 || count_entries("/proc/self/fd") == descriptors, "a file descriptor was left behind");
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 2, "usage: plugin_host PLUGIN");
  const std::string file = fs::canonical(argv[1]);
  constexpr int warm_up = 5;  // the loader, and the C library's cache of thread stacks, grow at first
  constexpr int rounds = 50;
  for (int round = 0; round < warm_up; ++round) load_run_unload(file, round);
  const std::ptrdiff_t before = heap_in_use();
  for (int round = warm_up; round < warm_up + rounds; ++round) load_run_unload(file, round);
  const std::ptrdiff_t growth = heap_in_use() - before;

  std::cout << "the heap grew by " << growth << " bytes in " << rounds << " loads\n";
  constexpr std::ptrdiff_t smallest_allocation = 32;
  require(growth < rounds * smallest_allocation, "each load leaves memory behind");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
