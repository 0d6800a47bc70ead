#include "net/bedrock/examiner.hpp"

#include <utility>

#include "net/bedrock/clocks.hpp"
#include "platform/platform.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::authority {
namespace {

Refusal too_busy() { return Refusal::for_now("too many others are waiting to log in"); }

}  // namespace

Examiner::Examiner(Room room, KeySource source, const Clock* clock, Logger log)
    : least_weight_{room.bytes / room.checks},
      clock_{clock},
      waiting_{room.bytes},
      without_keys_{room.bytes},
      keys_{std::move(source), clock, std::move(log), [this] { note_fetched(); }},
      thread_{[this] { serve(); }} {}

Examiner::~Examiner() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Examiner::submit(std::string_view address, std::size_t bytes, std::unique_ptr<Check> check) {
  Entry entry{machine_of(address), std::max(bytes, least_weight_), std::move(check)};
  std::unique_lock lock{mutex_};
  const bool taken = waiting_.push(entry, displaced_);
  lock.unlock();
  changed_.notify_all();
  if (!taken) entry.check->refuse(too_busy());
}

void Examiner::note_fetched() {
  const std::lock_guard lock{mutex_};
  retry_at_ = TimePoint::min();
  changed_.notify_all();
}

void Examiner::serve() {
  platform::name_this_thread("tf-login");
  for (std::unique_lock lock{mutex_}; !stopping_;) {
    try {
      take_step(lock);
    } catch (...) {  // out of memory: a peer gets no answer, and the game keeps its process
    }
    if (!lock.owns_lock()) lock.lock();
  }
}

// It may leave the lock open.
void Examiner::take_step(std::unique_lock<std::mutex>& lock) {
  if (!displaced_.empty()) {
    const std::vector<Entry> displaced = std::exchange(displaced_, {});
    lock.unlock();
    for (const Entry& entry : displaced) entry.check->refuse(too_busy());
  } else if (retry_at_ != never && read_clock(clock_) >= retry_at_) {
    retry_at_ = never;
    while (!without_keys_.empty()) join(waiting_, without_keys_.pop());
  } else if (!waiting_.empty()) {
    Entry next = waiting_.pop();
    lock.unlock();
    examine(std::move(next));
  } else if (retry_at_ == never) {
    changed_.wait(lock);
  } else {
    changed_.wait_for(lock, wait_before(retry_at_, clock_));
  }
}

void Examiner::examine(Entry entry) {
  try {
    entry.check->run(keys_);
  } catch (const KeysPending& pending) {
    const std::lock_guard lock{mutex_};
    retry_at_ = std::min(retry_at_, pending.until);  // the fetch may have ended just now
    join(without_keys_, std::move(entry));
  } catch (const Refusal& why) {
    entry.check->refuse(why);
  } catch (const std::exception&) {
    entry.check->refuse(Refusal::for_now("the server has failed to finish its checks"));
  }
}

void Examiner::join(FairLine<Entry>& line, Entry entry) {
  if (!line.push(entry, displaced_)) displaced_.push_back(std::move(entry));
}

}  // namespace tickferry::detail::authority
