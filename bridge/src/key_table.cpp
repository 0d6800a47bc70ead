#include "key_table.hpp"

#include <iterator>

namespace tickferry::detail {
namespace {

bool never_ran(const Job& job) { return job.is(job_state::claimed) && !job.is(job_state::started); }

}  // namespace

const KeyTable::Entry* KeyTable::find(const Key& key, TimePoint now, std::vector<Job*>& dead) {
  forget_old(now, dead);
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  if (never_ran(*found->second->job)) {
    erase(found->second, dead);
    return nullptr;
  }
  return &*found->second;
}

bool KeyTable::make_room(std::vector<Job*>& dead) {
  if (entries_.size() >= max_keys_ && withdrawals_.exchange(false)) {
    for (auto position = entries_.begin(); position != entries_.end();) {
      position = never_ran(*position->job) ? erase(position, dead) : std::next(position);
    }
  }
  for (auto position = entries_.begin(); entries_.size() >= max_keys_ && position != entries_.end();)
    position = position->job->is(job_state::claimed) ? erase(position, dead) : std::next(position);
  return entries_.size() < max_keys_;
}

void KeyTable::insert(Key key, Job& job, std::uint64_t fingerprint) {
  retain(job);
  entries_.push_back({key, &job, fingerprint});
  index_.emplace(std::move(key), std::prev(entries_.end()));
  by_job_.emplace(&job, std::prev(entries_.end()));
}

void KeyTable::forget_old(TimePoint now, std::vector<Job*>& dead) {
  auto position = entries_.begin();
  while (position != entries_.end() && after(position->job->submitted, lifetime_) <= now) {
    position = position->job->is(job_state::claimed) ? erase(position, dead) : std::next(position);
  }
}

void KeyTable::forget(const Job& job, std::vector<Job*>& dead) {
  if (const auto found = by_job_.find(&job); found != by_job_.end()) erase(found->second, dead);
}

void KeyTable::forget_all(std::vector<Job*>& dead) {
  while (!entries_.empty()) erase(entries_.begin(), dead);
}

KeyTable::Position KeyTable::erase(Position position, std::vector<Job*>& dead) {
  dead.push_back(position->job);
  index_.erase(position->key);
  by_job_.erase(position->job);
  return entries_.erase(position);
}

}  // namespace tickferry::detail
