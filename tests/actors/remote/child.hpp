#pragma once
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tickferry::monitoring {

/// A child process whose input ends with this object.
class Child {
 public:
  explicit Child(std::vector<std::string> words) {
    std::array<int, 2> in{};
    std::array<int, 2> out{};
    if (pipe2(in.data(), O_CLOEXEC) != 0 || pipe2(out.data(), O_CLOEXEC) != 0)
      throw std::runtime_error{"no pipe"};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], 0);
    posix_spawn_file_actions_adddup2(&actions, out[1], 1);
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();
    const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    input_ = in[1];
    output_ = out[0];
    if (error != 0) throw std::runtime_error{"cannot start " + words[0]};
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ != 0) end(SIGKILL);
  }

  [[nodiscard]] std::string read_line() const {
    std::string line;
    for (char next = 0; read(output_, &next, 1) == 1 && next != '\n';) line += next;
    return line;
  }
  void pause() const {
    kill(id_, SIGSTOP);
    waitpid(id_, nullptr, WUNTRACED);
  }
  /// Sets the number below which its new descriptors must lie, and returns the one before.
  rlim_t limit_descriptors(rlim_t limit) {
    rlimit before{};
    if (prlimit(id_, RLIMIT_NOFILE, nullptr, &before) != 0) throw std::runtime_error{"cannot read the limit"};
    const rlimit after{limit, before.rlim_max};
    if (prlimit(id_, RLIMIT_NOFILE, &after, nullptr) != 0) throw std::runtime_error{"cannot set the limit"};
    return before.rlim_cur;
  }
  /// Whether its thread of that name is blocked, as opposed to running or ready to run.
  [[nodiscard]] bool rests(const std::string& thread) const {
    for (const auto& task : std::filesystem::directory_iterator{"/proc/" + std::to_string(id_) + "/task"}) {
      std::string status;
      std::getline(std::ifstream{task.path() / "stat"}, status);
      if (status.find("(" + thread + ") S") != std::string::npos) return true;
    }
    return false;
  }
  /// Returns the wait status.
  int end(int signal = 0) {
    if (signal != 0) kill(id_, signal);
    close(input_);
    int status = -1;
    waitpid(std::exchange(id_, 0), &status, 0);
    close(output_);
    return status;
  }

 private:
  pid_t id_ = 0;
  int input_ = -1;
  int output_ = -1;
};

}  // namespace tickferry::monitoring
