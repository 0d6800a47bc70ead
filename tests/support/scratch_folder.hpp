#pragma once
#include <filesystem>
#include <fstream>
#include <string>

#include "support/system.hpp"

namespace tickferry::test {

class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_folder(path_); }

  [[nodiscard]] std::string path(const std::string& name) const { return path_ + "/" + name; }
  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, const std::string& content) const {
    const std::string file = path(name);
    std::ofstream{std::filesystem::path{std::u8string{file.begin(), file.end()}}, std::ios::binary}
        << content;
    return path(name);
  }

 private:
  std::string path_ = make_temporary_folder();
};

}  // namespace tickferry::test
