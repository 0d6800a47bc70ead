#pragma once
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "support/eventually.hpp"
#include "support/paths.hpp"
#include "support/shared_files.hpp"

extern char** environ;

namespace tickferry::test {

class ScratchFolder {
 public:
  ScratchFolder() : path_{(std::filesystem::temp_directory_path() / "tickferry-XXXXXX").string()} {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"cannot make " + path_};
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::string path(const std::string& name) const { return path_ + "/" + name; }
  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, const std::string& content) const {
    std::ofstream{path(name), std::ios::binary} << content;
    return path(name);
  }

 private:
  std::string path_;
};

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
  explicit Process(const Arguments& arguments, const std::string& input = {}, const char* output = nullptr) {
    Arguments words = with({command_path}, arguments);
    std::vector<char*> argv(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();
    const std::string in = folder_.write("in", input);
    const std::string out = folder_.write("out", "");
    const std::string err = folder_.write("err", "");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output != nullptr ? output : out.c_str(),
                                     O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
    const int error = posix_spawn(&id_, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::runtime_error{"cannot start " + words[0]};
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  [[nodiscard]] std::string err() const { return read_file(folder_.path("err")); }
  [[nodiscard]] bool says(const std::string& text) const {
    return eventually([&] { return err().find(text) != std::string::npos; });
  }
  void interrupt() const {
    if (id_ != 0) kill(id_, SIGINT);
  }

  Finished finish() {
    int status = 0;
    const bool ended = eventually([&] { return waitpid(id_, &status, WNOHANG) == id_; });
    if (ended) id_ = 0;
    return {ended && WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder_.path("out")), err()};
  }

 private:
  ScratchFolder folder_;
  pid_t id_ = 0;
};

inline Finished run_command(const Arguments& arguments, const std::string& input = {}) {
  return Process{arguments, input}.finish();
}

inline void expect_refusal(const Finished& run, int status, const std::string& message) {
  EXPECT_EQ(run.status, status) << run.err;
  EXPECT_NE(run.err.find(message), std::string::npos) << "no \"" << message << "\" in: " << run.err;
}

}  // namespace tickferry::test
