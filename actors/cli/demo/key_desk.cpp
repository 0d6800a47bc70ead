#include "demo/key_desk.hpp"

#include <utility>

#include "demo/protocol.hpp"

namespace tickferry::cli {

KeyDesk::~KeyDesk() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void KeyDesk::agree(ByteView client_key, DrainSite& site, Done done) {
  const std::lock_guard lock{mutex_};
  waiting_.push_back({{client_key.begin(), client_key.end()}, &site, std::move(done)});
  changed_.notify_one();
}

void KeyDesk::run() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const Work work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const auto job = [done = work.done, agreement = compute(work.client_key)] { done(agreement); };
    lock.lock();
    // A site may be configured to hold fewer jobs than there are logins.
    while (!stopping_) {
      const auto reply = work.site->post(job).poll();
      if (!reply || reply->outcome != Outcome::full) break;
      changed_.wait_for(lock, tick_length / 10);
    }
  }
}

KeyDesk::Agreement KeyDesk::compute(ByteView client_key) const {
  Agreement agreement;
  try {
    agreement.salt = random_bytes(salt_size);
    agreement.key = keys_.agree(client_key, agreement.salt);
  } catch (const std::exception& error) {
    agreement.error = error.what();
  }
  return agreement;
}

}  // namespace tickferry::cli
