#pragma once
#include <fcntl.h>

#include <filesystem>
#include <set>
#include <string>

namespace tickferry::test {

/// The descriptors that a child program would get, each with what it refers to.
inline std::set<std::string> inheritable_descriptors() {
  std::set<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const std::string number = entry.path().filename();
    std::error_code closed_meanwhile;
    if (fcntl(std::stoi(number), F_GETFD) == 0)
      found.insert(number + " " + std::filesystem::read_symlink(entry, closed_meanwhile).string());
  }
  return found;
}

}  // namespace tickferry::test
