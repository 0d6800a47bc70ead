#pragma once
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "network_peer.hpp"

namespace stand_in {

/// The host's own thread for sending. Any thread.
class SendWorker final : public TaskGroup {
 public:
  ~SendWorker() override {
    post({});
    thread_.join();
  }

  void post(std::function<void()> task) override {
    const std::lock_guard lock{mutex_};
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }

  /// Until the tasks posted so far have run, and are destroyed.
  void wait() {
    const auto reached = std::make_shared<std::promise<void>>();
    const std::future<void> done = reached->get_future();
    post([reached] { reached->set_value(); });
    done.wait();
  }

 private:
  std::function<void()> next() {
    std::unique_lock lock{mutex_};
    posted_.wait(lock, [&] { return !tasks_.empty(); });
    std::function<void()> task = std::exchange(tasks_.front(), {});
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  std::thread thread_{[this] {
    while (const auto task = next()) task();
  }};
};

}  // namespace stand_in
