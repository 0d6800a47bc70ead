#pragma once
#include <atomic>
#include <future>

#include "actors/rig.hpp"

namespace tickferry::test {

/// Makes jobs that block until open(), or until it ends. Declare it after the runtime.
class Blocker {
 public:
  Blocker() = default;
  Blocker(const Blocker&) = delete;
  Blocker& operator=(const Blocker&) = delete;
  ~Blocker() { open(); }

  auto job(int value = 0) {
    return [value, entered = entered_, opened = opened_] {
      ++*entered;
      opened.wait();
      return value;
    };
  }
  [[nodiscard]] bool holds(int jobs) const {
    return eventually([&] { return *entered_ == jobs; });
  }
  void open() {
    if (!std::exchange(is_open_, true)) opening_.set_value();
  }

 private:
  std::shared_ptr<std::atomic<int>> entered_ = std::make_shared<std::atomic<int>>(0);
  std::promise<void> opening_;
  std::shared_future<void> opened_ = opening_.get_future();
  bool is_open_ = false;
};

}  // namespace tickferry::test
