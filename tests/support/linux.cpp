#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/system.hpp"

namespace tickferry::test {
namespace {

namespace fs = std::filesystem;

std::optional<std::size_t> passed(ssize_t count) {
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace

void set_environment(const char* name, const char* value) {
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

std::string make_temporary_folder() {
  std::string path = fs::temp_directory_path() / "tickferry-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error{"cannot make " + path};
  return path;
}

void remove_folder(const std::string& folder) { fs::remove_all(folder); }

bool keep_to_loopback() {
  const std::string own_user = "0 " + std::to_string(geteuid()) + " 1";
  const std::string own_group = "0 " + std::to_string(getegid()) + " 1";
  if (unshare(CLONE_NEWNET) != 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
    std::ofstream{"/proc/self/setgroups"} << "deny";  // without these, it could make no file
    std::ofstream{"/proc/self/uid_map"} << own_user;
    std::ofstream{"/proc/self/gid_map"} << own_group;
  }
  ifreq request{};
  std::string_view{"lo"}.copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP;
  const int handle = socket(AF_INET, SOCK_DGRAM, 0);
  const bool is_up = ioctl(handle, SIOCSIFFLAGS, &request) == 0;
  close(handle);
  return is_up;
}

std::set<std::uint64_t> thread_ids() {
  std::set<std::uint64_t> threads;
  for (const auto& entry : fs::directory_iterator{"/proc/self/task"})
    threads.insert(std::stoull(entry.path().filename()));
  return threads;
}

std::string this_thread_name() {
  std::string name;
  std::getline(std::ifstream{"/proc/thread-self/comm"}, name);
  return name;
}

std::vector<std::size_t> allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw std::runtime_error{"cannot list the cores"};
  std::vector<std::size_t> cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void pin_to(std::size_t core) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

std::size_t heap_in_use() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

std::size_t resident_bytes() {
  std::size_t total = 0;
  std::size_t resident = 0;
  std::ifstream{"/proc/self/statm"} >> total >> resident;
  return resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t open_descriptors() {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator{"/proc/self/fd"}, {}));
}

std::set<std::string> inheritable_descriptors() {
  std::set<std::string> found;
  for (const auto& entry : fs::directory_iterator{"/proc/self/fd"}) {
    const std::string number = entry.path().filename();
    std::error_code closed_meanwhile;
    if (fcntl(std::stoi(number), F_GETFD) == 0)
      found.insert(number + " " + fs::read_symlink(entry, closed_meanwhile).string());
  }
  return found;
}

std::optional<std::size_t> send_some(std::intptr_t socket, std::span<const char> bytes) {
  return passed(send(static_cast<int>(socket), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

std::optional<std::size_t> receive_some(std::intptr_t socket, std::span<char> room) {
  return passed(recv(static_cast<int>(socket), room.data(), room.size(), 0));
}

void finish_sending_on(std::intptr_t socket) { shutdown(static_cast<int>(socket), SHUT_WR); }

bool can_share_port(std::uint16_t port) {
  const int rival = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  for (const int option : {SO_REUSEADDR, SO_REUSEPORT}) setsockopt(rival, SOL_SOCKET, option, &on, sizeof on);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const bool let_in = bind(rival, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(rival);
  return let_in;
}

std::string refused_text() { return "Connection refused"; }
std::string port_taken_text() { return "Address already in use"; }

Library::Library(const std::string& file) : handle_{dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)} {
  if (handle_ == nullptr) throw std::runtime_error{dlerror()};
}

Library::~Library() { dlclose(handle_); }

bool Library::is_loaded(const std::string& file) {
  const std::string real = fs::canonical(file);
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(real)) return true;
  }
  return false;
}

void* Library::address_of(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw std::runtime_error{std::string{"the library has no "} + name};
  return address;
}

struct Child::State {
  pid_t id = 0;
  std::array<int, 2> input{-1, -1};
  std::array<int, 2> output{-1, -1};
  std::optional<int> status;
};

Child::Child(const std::vector<std::string>& words, const Streams& streams)
    : state_{std::make_unique<State>()} {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (streams.in.empty()) {
    if (pipe2(state_->input.data(), O_CLOEXEC) != 0 || pipe2(state_->output.data(), O_CLOEXEC) != 0)
      throw std::runtime_error{"no pipe"};
    posix_spawn_file_actions_adddup2(&actions, state_->input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, state_->output[1], STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, streams.in.c_str(), O_RDONLY | O_NOCTTY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, streams.out.c_str(), O_WRONLY | O_NOCTTY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, streams.err.c_str(), O_WRONLY | O_NOCTTY, 0);
  }
  std::vector<std::string> copies = words;
  std::vector<char*> arguments(copies.size() + 1);
  for (std::size_t index = 0; index < copies.size(); ++index) arguments[index] = copies[index].data();
  const int error = posix_spawn(&state_->id, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (streams.in.empty()) close(state_->input[0]), close(state_->output[1]);
  if (error != 0) throw std::runtime_error{"cannot start " + words[0]};
}

Child::~Child() {
  if (!state_->status) kill(state_->id, SIGKILL), waitpid(state_->id, nullptr, 0);
  close_input();
  if (state_->output[0] >= 0) close(state_->output[0]);
}

std::int64_t Child::id() const { return state_->id; }

std::string Child::read_line() const {
  std::string line;
  for (char next = 0; read(state_->output[0], &next, 1) == 1 && next != '\n';) line += next;
  return line;
}

void Child::close_input() {
  if (state_->input[1] >= 0) close(std::exchange(state_->input[1], -1));
}

void Child::interrupt() const {
  if (!state_->status) kill(state_->id, SIGINT);
}

void Child::pause() const {
  kill(state_->id, SIGSTOP);
  waitpid(state_->id, nullptr, WUNTRACED);
}

std::optional<int> Child::status() {
  int status = 0;
  if (!state_->status && waitpid(state_->id, &status, WNOHANG) == state_->id)
    state_->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return state_->status;
}

struct OnTerminal::State {
  int outer = -1;
  int inner = -1;
  std::optional<Child> child;
  std::string unseen;
};

OnTerminal::OnTerminal(const std::vector<std::string>& words) : state_{std::make_unique<State>()} {
  if (openpty(&state_->outer, &state_->inner, nullptr, nullptr, nullptr) != 0)
    throw std::runtime_error{"no pseudo-terminal"};
  set_environment("TERM", "xterm");
  const std::string device = ttyname(state_->inner);
  state_->child.emplace(words, Child::Streams{device, device, device});
}

OnTerminal::~OnTerminal() {
  state_->child.reset();
  close(state_->outer);
  close(state_->inner);
}

bool OnTerminal::has_shown(const std::string& text) {
  std::array<char, 4096> block{};
  pollfd readable{state_->outer, POLLIN, 0};
  const ssize_t count = poll(&readable, 1, 0) == 1 ? read(state_->outer, block.data(), block.size()) : 0;
  if (count > 0) state_->unseen.append(block.data(), static_cast<std::size_t>(count));
  const std::size_t place = state_->unseen.find(text);
  if (place != std::string::npos) state_->unseen.erase(0, place + text.size());
  return place != std::string::npos;
}

bool OnTerminal::is_taken_over() const {
  termios settings{};
  return tcgetattr(state_->inner, &settings) == 0 && (settings.c_lflag & ECHO) == 0;
}

void OnTerminal::press(char key) const {
  if (write(state_->outer, &key, 1) != 1) throw std::runtime_error{"the terminal took no key"};
}

Child& OnTerminal::child() const { return *state_->child; }

}  // namespace tickferry::test
