#include "key_table.hpp"

#include <algorithm>

namespace tickferry::detail {
namespace {

bool never_ran(const Job& job) { return job.is(job_state::claimed) && !job.is(job_state::started); }

/// `extra_bytes` is for what the forms of the message do not show, so the larger of the two counts.
std::size_t bytes_kept_with(const IdempotencyKey& key, std::size_t extra_bytes, const Job& job) {
  constexpr std::size_t table_nodes = 128;
  const auto size_of = [](const std::optional<std::string>& form) { return form ? form->size() : 0; };
  const std::size_t forms = size_of(key.encoded) + size_of(key.contents) + key.copy_bytes;
  return job.bytes + sizeof(KeyRecord) + table_nodes + key.text.size() +
         std::max(forms, std::min(extra_bytes, SIZE_MAX / 2));
}

}  // namespace

KeyRecord::KeyRecord(IdempotencyKey given, const OwnerState* owner, std::size_t extra_bytes, const Job& job)
    : text{given.text},
      poster{owner},
      key{std::move(given)},
      request_bytes{bytes_kept_with(key, extra_bytes, job)} {
  key.text = text;
}

bool KeyRecord::is_repeated_by(const KeyRecord& retry) const {
  const IdempotencyKey& other = retry.key;
  const bool encoded = key.encoded && other.encoded;
  const bool contents = key.contents && other.contents;
  const bool copies = key.copy && other.copy;
  return key.fingerprint == other.fingerprint && (key.fingerprint != 0 || encoded || contents || copies) &&
         (!encoded || key.encoded == other.encoded) && (!contents || key.contents == other.contents) &&
         (!copies || other.equal(key.copy.get(), other.copy.get()));
}

Job* KeyTable::find(const Job& retry, TimePoint now, std::vector<Job*>& dead) {
  forget_old(now, dead);
  const auto found = index_.find(name_of(retry));
  if (found == index_.end()) return nullptr;
  Job& first = *found->second;
  if (!never_ran(first) && !is_old(first, now)) return &first;
  forget(first, dead);
  return nullptr;
}

std::optional<MetLimit> KeyTable::limit_for_new(const Job& job, TimePoint now, std::vector<Job*>& dead) {
  while (size() >= limits_.max_keys) {
    if (!forget_oldest(now, dead)) return MetLimit{"max_keys", limits_.max_keys};
  }
  return limit_for_bytes(job.key->request_bytes, now, dead);
}

std::optional<MetLimit> KeyTable::limit_for_bytes(std::size_t more, TimePoint now, std::vector<Job*>& dead) {
  while (more > limits_.max_key_bytes || bytes_ > limits_.max_key_bytes - more) {
    if (!forget_oldest(now, dead)) return MetLimit{"max_key_bytes", limits_.max_key_bytes};
  }
  return std::nullopt;
}

void KeyTable::insert(Job& job) {
  std::list<Job*> node{&job};  // first, so that a failure changes nothing
  index_.emplace(name_of(job), &job);
  job.key->place = node.begin();
  unfinished_.splice(unfinished_.end(), node);
  bytes_ += job.key->request_bytes;
  retain(job);
}

void KeyTable::note_end(Job& job, TimePoint now, std::vector<Job*>& dead) {
  if (never_ran(job)) forget(job, dead);
  if (!job.key->place) return;
  job.key->ended = now;
  finished_.splice(finished_.end(), unfinished_, *job.key->place);
}

void KeyTable::note_reply(Job& job, std::size_t bytes) noexcept {
  KeyRecord& record = *job.key;
  if (record.place && bytes > record.reply_bytes) bytes_ += bytes - std::exchange(record.reply_bytes, bytes);
}

bool KeyTable::forget_oldest(TimePoint now, std::vector<Job*>& dead) {
  if (finished_.empty() || !is_old(*finished_.front(), now)) return false;
  forget(*finished_.front(), dead);
  return true;
}

bool KeyTable::forget_old(TimePoint now, std::vector<Job*>& dead) {
  constexpr int at_a_time = 16;
  for (int count = 0; count < at_a_time; ++count) {
    if (!forget_oldest(now, dead)) return false;
  }
  return true;
}

void KeyTable::forget(Job& job, std::vector<Job*>& dead) {
  if (!job.key || !job.key->place) return;
  KeyRecord& record = *job.key;
  dead.push_back(&job);
  index_.erase(name_of(job));
  (record.ended == never ? unfinished_ : finished_).erase(*std::exchange(record.place, std::nullopt));
  bytes_ -= record.request_bytes + record.reply_bytes;
}

void KeyTable::forget_all(std::vector<Job*>& dead) {
  for (const auto* jobs : {&finished_, &unfinished_}) {
    while (!jobs->empty()) forget(*jobs->front(), dead);
  }
}

}  // namespace tickferry::detail
