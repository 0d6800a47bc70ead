#pragma once
#include <httplib.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>

#include "../platform.hpp"

namespace tickferry::detail::http {

/// What cpp-httplib reads and writes through. Its own stream has no limit on bytes or on total time, cannot
/// be interrupted, and raises SIGPIPE. Writes gather here until a read has to wait. One thread.
class SocketStream final : public httplib::Stream {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  /// `received` is read first. Raising `interrupt` ends any wait.
  SocketStream(int socket, std::string received, Deadline deadline, const platform::Event& interrupt)
      : socket_{socket}, input_{std::move(received)}, deadline_{deadline}, interrupt_{interrupt} {}

  /// How much more may be taken from the socket; at first, nothing.
  void allow(std::size_t bytes) { allowance_ = bytes; }
  [[nodiscard]] bool too_long() const { return too_long_; }
  [[nodiscard]] bool too_slow() const { return too_slow_; }
  /// Whether what was read so far ends in an empty line.
  [[nodiscard]] bool after_empty_line() const { return last_read_ == "\r\n\r\n"; }
  std::string take_output() { return std::move(output_); }

  ssize_t read(char* into, std::size_t size) override {
    if (position_ == input_.size()) {
      if (!flush() || !refill()) return -1;
    }
    const std::size_t count = input_.copy(into, size, position_);
    position_ += count;
    last_read_.append(into, count);
    if (last_read_.size() > 4) last_read_.erase(0, last_read_.size() - 4);
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    output_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  // Hidden, because the library refuses descriptors that are too high for select().
  [[nodiscard]] socket_t socket() const override { return INVALID_SOCKET; }

 private:
  bool wait(bool for_writing) {
    for (;;) {
      too_slow_ = std::chrono::steady_clock::now() >= deadline_;
      if (too_slow_) return false;
      std::array<platform::Watch, 2> watches{{{interrupt_.get()}, {socket_, for_writing}}};
      platform::wait_for_any(watches, deadline_);
      if (watches[0].ready || watches[1].ready) return !watches[0].ready;
    }
  }

  bool flush() {
    while (!output_.empty()) {
      if (!wait(true)) return false;
      const auto sent = platform::send_some(socket_, output_);
      if (sent == 0U) return false;
      output_.erase(0, sent.value_or(0));
    }
    return true;
  }

  /// True with no input is the end of the stream.
  bool refill() {
    too_long_ = allowance_ == 0;
    std::array<char, 16384> block{};
    while (!too_long_ && wait(false)) {
      if (const auto count =
              platform::receive_some(socket_, {block.data(), std::min(block.size(), allowance_)})) {
        input_.assign(block.data(), *count);
        position_ = 0;
        allowance_ -= *count;
        return true;
      }
    }
    return false;
  }

  int socket_;
  std::string input_;
  std::size_t position_ = 0;
  std::string last_read_;
  std::string output_;
  std::size_t allowance_ = 0;
  Deadline deadline_;
  const platform::Event& interrupt_;
  bool too_long_ = false;
  bool too_slow_ = false;
};

}  // namespace tickferry::detail::http
