#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "tickferry/drain_site.hpp"
#include "tickferry/key_pair.hpp"

namespace tickferry::cli {

/// Agrees on keys on a thread of its own, and posts each result to a game thread. Any thread.
class KeyDesk {
 public:
  struct Agreement {
    Key key{};
    Bytes salt{};
    std::string error{};  ///< Empty unless the client's key was refused.
  };
  using Done = std::function<void(const Agreement&)>;

  KeyDesk() = default;
  KeyDesk(const KeyDesk&) = delete;
  KeyDesk& operator=(const KeyDesk&) = delete;
  ~KeyDesk();

  [[nodiscard]] const Bytes& public_key() const noexcept { return keys_.public_key(); }
  /// `done` runs in a later drain of `site`, which must outlive the desk.
  void agree(ByteView client_key, DrainSite& site, Done done);

 private:
  struct Work {
    Bytes client_key;
    DrainSite* site;
    Done done;
  };

  void run();
  [[nodiscard]] Agreement compute(ByteView client_key) const;

  const KeyPair keys_ = KeyPair::generate();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> waiting_;  // at most one for each player
  bool stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace tickferry::cli
