#include "net/bedrock/key_set.hpp"

#include <utility>

#include "net/bedrock/clocks.hpp"
#include "net/bedrock/refusal.hpp"
#include "platform/platform.hpp"
#include "tickferry/detail/site_control.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::authority {

KeySet::KeySet(KeySource source, const Clock* clock, Logger log, std::function<void()> on_fetched)
    : source_{std::move(source)}, clock_{clock}, log_{std::move(log)}, on_fetched_{std::move(on_fetched)} {}

KeySet::~KeySet() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

IssuerKey KeySet::find(std::string_view id) {
  const std::lock_guard lock{mutex_};
  const TimePoint now = read_clock(clock_);
  if (now >= keys_end_) keys_.clear();
  if (const auto found = keys_.find(id); found != keys_.end()) return found->second;
  if (!fetching_ && (!began_ || now >= *began_ + least_pause)) {
    if (!thread_.joinable()) thread_ = std::thread{[this] { serve(); }};
    began_ = now;
    fetching_ = true;
    changed_.notify_all();
  }
  if (fetching_ && now < *began_ + patience) throw KeysPending{*began_ + patience};
  if (fetching_ || !complaint_.empty()) throw Refusal::for_now("the server cannot get the issuer's keys");
  throw Refusal{"the token's `kid` is not in the issuer's key set"};
}

void KeySet::serve() {
  platform::name_this_thread("tf-key-set");
  for (std::unique_lock lock{mutex_}; !stopping_;) {
    const TimePoint now = read_clock(clock_);
    if (const TimePoint due = *began_ + usual_pause; !fetching_ && now < due) {
      changed_.wait_for(lock, wait_before(due, clock_));
      continue;
    }
    if (!std::exchange(fetching_, true)) began_ = now;
    try {
      fetch(lock);
    } catch (...) {  // out of memory, while it told of a failure
      if (!lock.owns_lock()) lock.lock();
      fetching_ = false;
    }
  }
}

void KeySet::fetch(std::unique_lock<std::mutex>& lock) {
  const TimePoint deadline = *began_ + patience;
  const std::string last_complaint = complaint_;
  lock.unlock();
  IssuerKeys fetched;
  std::string complaint;
  try {
    fetched = parse_key_set(source_.read([&] { return stopping_ || read_clock(clock_) >= deadline; }));
  } catch (...) {
    complaint = "cannot get Bedrock's keys from " + source_.name + ": " + printable(current_exception_text());
  }
  if (complaint != last_complaint && !stopping_) {
    complaint.empty() ? log_(LogLevel::info, "Bedrock's keys have come from " + source_.name)
                      : log_(LogLevel::warning, complaint);
  }
  lock.lock();
  if (complaint.empty()) {
    keys_ = std::move(fetched);
    keys_end_ = read_clock(clock_) + lifetime;
  }
  complaint_ = std::move(complaint);
  fetching_ = false;
  lock.unlock();
  on_fetched_();
  lock.lock();
}

}  // namespace tickferry::detail::authority
