#pragma once
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "login/issuer.hpp"
#include "net/bedrock/key_set.hpp"
#include "net/bedrock/refusal.hpp"

namespace tickferry::test {

namespace authority = detail::authority;

/// Calls `check` until the keys that it waits for have come. Empty if it passes.
template <class Check>
std::string refusal_once_keys_are_in(const Check& check) {
  for (;; std::this_thread::yield()) {
    try {
      check();
      return "";
    } catch (const authority::KeysPending&) {
    } catch (const authority::Refusal& why) {
      return why.what();
    }
  }
}

/// What a `key_set` callback gives, and when. Any thread.
class KeyCallback {
 public:
  [[nodiscard]] std::function<std::string()> callback() {
    return [this] {
      std::unique_lock lock{mutex_};
      ++calls_;
      changed_.wait(lock, [&] { return !held_; });
      if (text_.empty()) throw std::runtime_error{"the vault is\nshut"};
      return text_;
    };
  }
  /// Empty makes it throw.
  void give(std::string text) {
    const std::lock_guard lock{mutex_};
    text_ = std::move(text);
  }
  void hold(bool held) {
    const std::lock_guard lock{mutex_};
    held_ = held;
    changed_.notify_all();
  }
  [[nodiscard]] int calls() const {
    const std::lock_guard lock{mutex_};
    return calls_;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string text_ = issuer().key_set();
  bool held_ = false;
  int calls_ = 0;
};

}  // namespace tickferry::test
