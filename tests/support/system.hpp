#pragma once
// What tests ask of the operating system. linux.cpp and windows.cpp answer. It needs nothing of tickferry.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace tickferry::test {

/// Null removes it.
void set_environment(const char* name, const char* value);
/// A new, empty one.
std::string make_temporary_folder();
/// With all that it holds.
void remove_folder(const std::string& folder);

std::set<std::uint64_t> thread_ids();
std::string this_thread_name();
std::vector<std::size_t> allowed_cores();
void pin_to(std::size_t core);

/// Before the first thread: moves the process to a network that has only loopback. False if it may not.
bool keep_to_loopback();

std::size_t heap_in_use();
std::size_t resident_bytes();
std::size_t open_descriptors();
/// Those that a child program would get, each with what it refers to.
std::set<std::string> inheritable_descriptors();

/// For a socket that does not block: how many bytes passed, 0 if it has ended, or nothing if it would block.
std::optional<std::size_t> send_some(std::intptr_t socket, std::span<const char> bytes);
std::optional<std::size_t> receive_some(std::intptr_t socket, std::span<char> room);
void finish_sending_on(std::intptr_t socket);
/// Whether a socket that asks to share this TCP port of 127.0.0.1 is let in.
bool can_share_port(std::uint16_t port);
/// The system's words for these two errors.
std::string refused_text();
std::string port_taken_text();

/// A shared object or a DLL, loaded while this lives.
class Library {
 public:
  explicit Library(const std::string& file);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  static bool is_loaded(const std::string& file);
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;
  void* handle_;
};

/// Another program, which is killed if it outlives this.
class Child {
 public:
  /// Files that exist. With none, its input and output are pipes to this object.
  struct Streams {
    std::string in{};
    std::string out{};
    std::string err{};
  };

  explicit Child(const std::vector<std::string>& words, const Streams& streams);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] std::int64_t id() const;
  [[nodiscard]] std::string read_line() const;
  void close_input();
  /// As Ctrl-C does.
  void interrupt() const;
  void pause() const;
  /// Nothing while it runs, and -1 if a signal ended it.
  std::optional<int> status();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Another program, on a terminal of its own.
class OnTerminal {
 public:
  explicit OnTerminal(const std::vector<std::string>& words);
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal();

  /// Whether `text` has come by now.
  [[nodiscard]] bool has_shown(const std::string& text);
  /// Whether the terminal's modes differ from those that it began with.
  [[nodiscard]] bool is_taken_over() const;
  void press(char key) const;
  [[nodiscard]] Child& child() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickferry::test
