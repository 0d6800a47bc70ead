#include "tickferry/detail/compression_cache.hpp"

#include <xxhash.h>

#include <iterator>

namespace tickferry::detail {
namespace {

constexpr std::size_t entry_overhead = 160;  // its nodes in the list and the map, and their allocations

}  // namespace

// The options are in the seed, so that connections which differ in them do not push each other's entry out.
CompressionCache::Key CompressionCache::key_of(ByteView batch, const CompressionOptions& options) noexcept {
  const std::uint64_t seed = static_cast<std::uint64_t>(options.level) << 16U |
                             static_cast<std::uint64_t>(options.algorithm) << 8U |
                             (options.id_byte ? 2U : 0U) | (options.plain_if_larger ? 1U : 0U);
  return {batch, options, XXH3_64bits_withSeed(batch.data(), batch.size(), seed)};
}

std::optional<ByteView> CompressionCache::find(const Key& key) {
  if (const auto found = by_hash_.find(key.hash); found != by_hash_.end()) {
    const Entry& entry = *found->second;
    const ByteView kept = entry.bytes.view();
    if (compress_alike(entry.options, key.options) &&
        text_of(kept.first(entry.batch_size)) == text_of(key.batch)) {
      entries_.splice(entries_.begin(), entries_, found->second);
      ++hits_;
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
  Entry& entry = made.emplace_back(Entry{key.hash, key.options, key.batch.size(), {}});
  entry.bytes.reserve(size);
  entry.bytes.append(key.batch);
  entry.bytes.append(payload);
  by_hash_.emplace(key.hash, made.begin());
  entries_.splice(entries_.begin(), made);
  bytes_ += size + entry_overhead;
}

void CompressionCache::erase(Entries::iterator entry) noexcept {
  bytes_ -= entry->bytes.size() + entry_overhead;
  by_hash_.erase(entry->hash);
  entries_.erase(entry);
}

}  // namespace tickferry::detail
