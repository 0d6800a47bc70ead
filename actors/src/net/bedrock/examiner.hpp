#pragma once
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "net/bedrock/fair_line.hpp"
#include "net/bedrock/key_set.hpp"
#include "net/bedrock/refusal.hpp"

namespace tickferry::detail::authority {

/// The slow part of an offer or a Login.
class Check {
 public:
  virtual ~Check() = default;
  /// If it lets KeysPending through, it is run again later. Whatever else it throws leads to refuse().
  virtual void run(KeySet& keys) = 0;
  virtual void refuse(const Refusal& why) = 0;
};

/// Runs checks on a thread of its own. Those that wait for the issuer's keys stand aside. Any thread.
class Examiner {
 public:
  /// This many checks and bytes may wait for their turn, and as many again for keys.
  struct Room {
    std::size_t checks;
    std::size_t bytes;
  };

  Examiner(Room room, KeySource source, const Clock* clock, Logger log);
  /// Destroys the checks that wait, and calls none of them.
  ~Examiner();

  /// If there is no room for it, it is refused inside this call. It holds about `bytes`.
  void submit(std::string_view address, std::size_t bytes, std::unique_ptr<Check> check);

 private:
  struct Entry {
    std::string machine;
    std::size_t weight;
    std::unique_ptr<Check> check;
  };

  void serve();
  void take_step(std::unique_lock<std::mutex>& lock);
  void examine(Entry entry);
  void join(FairLine<Entry>& line, Entry entry);
  void note_fetched();

  const std::size_t least_weight_;
  const Clock* const clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  FairLine<Entry> waiting_;
  FairLine<Entry> without_keys_;
  std::vector<Entry> displaced_;  // from those two; the thread refuses them before anything else
  TimePoint retry_at_ = never;    // for those without keys
  bool stopping_ = false;
  KeySet keys_;  // after all that its thread touches
  std::thread thread_;
};

}  // namespace tickferry::detail::authority
