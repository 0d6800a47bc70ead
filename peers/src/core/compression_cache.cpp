#include "tickferry/detail/compression_cache.hpp"

#include <xxhash.h>

#include <iterator>

namespace tickferry::detail {
namespace {

constexpr std::size_t entry_overhead = 160;  // its nodes in the list and the map, and their allocations
// libdeflate's next levels take over twice as long, and it cannot be interrupted.
constexpr int idle_level = 7;
constexpr std::size_t largest_improved = std::size_t{64} << 10U;
constexpr std::size_t most_waiting = 1024;  // one that finds no place tries again at its next hit

}  // namespace

// The options are in the seed, so that connections which differ in them do not push each other's entry out.
CompressionCache::Key CompressionCache::key_of(ByteView batch, const CompressionOptions& options) noexcept {
  const std::uint64_t seed = static_cast<std::uint64_t>(options.level) << 16U |
                             static_cast<std::uint64_t>(options.algorithm) << 8U |
                             (options.id_byte ? 2U : 0U) | (options.plain_if_larger ? 1U : 0U);
  return {batch, options, XXH3_64bits_withSeed(batch.data(), batch.size(), seed)};
}

bool CompressionCache::may_improve(const Key& key) noexcept {
  return key.options.algorithm == Compression::deflate && key.options.level < idle_level &&
         key.batch.size() <= largest_improved;
}

std::optional<ByteView> CompressionCache::find(const Key& key, Audience audience) {
  if (const auto found = by_hash_.find(key.hash); found != by_hash_.end()) {
    Entry& entry = *found->second;
    const ByteView kept = entry.bytes.view();
    if (compress_alike(entry.options, key.options) &&
        text_of(kept.first(entry.batch_size)) == text_of(key.batch)) {
      entries_.splice(entries_.begin(), entries_, found->second);
      ++hits_;
      // All of a group's members get a packet at once, which does not show that it will be sent again.
      if (entry.improvable && (audience == Audience::player || entry.burst != burst_)) line_up(entry);
      return kept.subspan(entry.batch_size);
    }
  }
  ++misses_;
  return std::nullopt;
}

void CompressionCache::insert(const Key& key, ByteView payload) {
  const std::size_t size = key.batch.size() + payload.size();
  if (size + entry_overhead > capacity_ / 4) return;  // it would push out too much else
  if (const auto same = by_hash_.find(key.hash); same != by_hash_.end()) erase(same->second);
  while (bytes() + size + entry_overhead > capacity_) erase(std::prev(entries_.end()));

  Entries made;
  Entry& entry =
      made.emplace_back(Entry{key.hash, key.options, key.batch.size(), {}, burst_, may_improve(key)});
  entry.bytes.reserve(size);
  entry.bytes.append(key.batch);
  entry.bytes.append(payload);
  by_hash_.emplace(key.hash, made.begin());
  entries_.splice(entries_.begin(), made);
  bytes_ += size + entry_overhead;
}

void CompressionCache::line_up(Entry& entry) {
  if (waiting_.size() == most_waiting) return;
  waiting_.push_back(entry.hash);
  waiting_count_.store(waiting_.size(), std::memory_order_relaxed);
  entry.improvable = false;
}

bool CompressionCache::improve(const Compress& compress) noexcept {
  ++burst_;
  if (waiting_.empty()) return false;
  if (const auto found = by_hash_.find(waiting_.front()); found != by_hash_.end()) {
    Entry& entry = *found->second;
    CompressionOptions better = entry.options;
    better.level = idle_level;
    try {
      replace_payload(entry, compress(better, entry.bytes.view().first(entry.batch_size)));
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory, it keeps the payload that it has
    }
  }
  waiting_.pop_front();
  waiting_count_.store(waiting_.size(), std::memory_order_relaxed);
  return true;
}

// In place, so the entry holds as much memory as before.
void CompressionCache::replace_payload(Entry& entry, ByteView payload) {
  if (entry.batch_size + payload.size() >= entry.bytes.size()) return;
  entry.bytes.set_size(entry.batch_size);
  entry.bytes.append(payload);
}

void CompressionCache::erase(Entries::iterator entry) noexcept {
  bytes_ -= entry->bytes.capacity() + entry_overhead;
  by_hash_.erase(entry->hash);
  entries_.erase(entry);
}

}  // namespace tickferry::detail
