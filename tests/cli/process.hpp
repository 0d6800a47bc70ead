#pragma once
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "support/eventually.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"
#include "support/shared_files.hpp"
#include "support/system.hpp"

namespace tickferry::test {

using Arguments = std::vector<std::string>;

inline Arguments with(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

struct Finished {
  int status = -1;  ///< -1 if a signal or the time limit ended it.
  std::string out;
  std::string err;
};

/// One run of the real `tickferry`, which is killed if it outlives this.
class Process {
 public:
  explicit Process(const Arguments& arguments, const std::string& input = {}, const char* output = nullptr)
      : child_{with({command_path}, arguments),
               {folder_.write("in", input), output != nullptr ? output : folder_.write("out", ""),
                folder_.write("err", "")}} {}

  [[nodiscard]] std::string err() const { return read_file(folder_.path("err")); }
  [[nodiscard]] bool says(const std::string& text) const {
    return eventually([&] { return err().find(text) != std::string::npos; });
  }
  void interrupt() const { child_.interrupt(); }

  Finished finish() {
    eventually([&] { return child_.status().has_value(); });
    const bool has_out = std::filesystem::exists(folder_.path("out"));
    return {child_.status().value_or(-1), has_out ? read_file(folder_.path("out")) : "", err()};
  }

 private:
  ScratchFolder folder_;
  Child child_;
};

inline Finished run_command(const Arguments& arguments, const std::string& input = {}) {
  return Process{arguments, input}.finish();
}

inline void expect_refusal(const Finished& run, int status, const std::string& message) {
  EXPECT_EQ(run.status, status) << run.err;
  EXPECT_NE(run.err.find(message), std::string::npos) << "no \"" << message << "\" in: " << run.err;
}

}  // namespace tickferry::test
