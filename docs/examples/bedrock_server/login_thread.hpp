#pragma once
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "handshake.hpp"

namespace bedrock_server {

/// Answers logins, one at a time, on a thread of its own.
class LoginThread {
 public:
  /// Dropping it takes the login out of the queue, so there is at most one for each player.
  struct Pending {
    std::shared_ptr<std::packaged_task<Handshake()>> task;
    std::future<Handshake> answer;
  };

  LoginThread() = default;
  LoginThread(const LoginThread&) = delete;
  LoginThread& operator=(const LoginThread&) = delete;
  ~LoginThread();

  Pending submit(tickferry::ByteView login);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::weak_ptr<std::packaged_task<Handshake()>>> waiting_;
  bool stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace bedrock_server
