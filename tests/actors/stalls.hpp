#pragma once
// Ways to make a game thread or a loop stall, and the messages that the tests of stalls send.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/eventually.hpp"
#include "support/system.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::monitoring {

using namespace std::chrono_literals;

/// Far longer than anything should take, so that a failure ends.
inline constexpr Duration patience = 30s;

using test::eventually;
using test::this_thread_name;

/// Holds the threads that come to it until it is opened. Any thread.
class Gate {
 public:
  void pass() {
    std::unique_lock lock{mutex_};
    ++arrivals_;
    opened_.wait_for(lock, 2 * patience, [&] { return open_; });
  }
  void open() {
    const std::lock_guard lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }
  [[nodiscard]] bool reached_by(int count) const {
    return eventually([&] { return arrivals_ >= count; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  std::atomic<int> arrivals_{0};
  bool open_ = false;
};

/// Takes every frame, at a gate if it has one.
class Sink final : public Transport {
 public:
  explicit Sink(Gate* gate = nullptr) : gate_{gate} {}
  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    bytes += frame.size();
    if (gate_ != nullptr) gate_->pass();
    return true;
  }

  std::atomic<std::size_t> bytes{0};

 private:
  Gate* gate_;
};

/// Game thread: leaves the least loaded loop in the transport stage of a new connection.
inline Connection jam_a_loop(Endpoint& game, Gate& gate) {
  Connection connection = game.open(std::make_unique<Sink>(&gate));
  connection.activate();
  connection.send(bytes_of("stuck"));
  game.flush();
  return connection;
}

struct Heal {
  using Reply = int;
  int points = 0;
};

struct Freeze {
  using Reply = void;
};

}  // namespace tickferry::monitoring
