#include "login_thread.hpp"

namespace bedrock_server {

LoginThread::~LoginThread() {
  std::unique_lock lock{mutex_};
  stopping_ = true;
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

LoginThread::Pending LoginThread::submit(tickferry::ByteView login) {
  const auto task = std::make_shared<std::packaged_task<Handshake()>>(
      [copy = tickferry::Bytes(login.begin(), login.end())] { return answer_login(copy); });
  Pending pending{task, task->get_future()};
  const std::lock_guard lock{mutex_};
  waiting_.push_back(task);
  changed_.notify_one();
  return pending;
}

void LoginThread::run() {
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const auto task = waiting_.front().lock();
    waiting_.pop_front();
    lock.unlock();
    if (task) (*task)();
  }
}

}  // namespace bedrock_server
