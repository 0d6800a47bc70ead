#pragma once
// Not API.
#include <atomic>
#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

/// Whether the two make the same payload of a batch that both compress.
constexpr bool compress_alike(const CompressionOptions& left, const CompressionOptions& right) noexcept {
  return left.algorithm == right.algorithm && left.level == right.level && left.id_byte == right.id_byte &&
         left.plain_if_larger == right.plain_if_larger;
}

/// The payloads of the large packets that one thread has compressed; the least recently used go first.
/// That thread only, but any may read the counts.
class CompressionCache {
 public:
  struct Key {
    ByteView batch;
    CompressionOptions options;
    std::uint64_t hash;  // only finds an entry: the rest is compared
  };
  static Key key_of(ByteView batch, const CompressionOptions& options) noexcept;

  /// Before its first use. 0 turns it off.
  void set_capacity(std::size_t bytes) noexcept { capacity_ = bytes; }
  [[nodiscard]] bool enabled() const noexcept { return capacity_ != 0; }

  /// Valid until the next insert().
  std::optional<ByteView> find(const Key& key);
  void insert(const Key& key, ByteView payload);

  [[nodiscard]] std::uint64_t hits() const noexcept { return hits_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t misses() const noexcept { return misses_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_.load(std::memory_order_relaxed); }

 private:
  struct Entry {
    std::uint64_t hash;
    CompressionOptions options;
    std::size_t batch_size;
    Buffer bytes;  // the batch, then its payload
  };
  using Entries = std::list<Entry>;

  void erase(Entries::iterator entry) noexcept;

  std::size_t capacity_ = 0;
  Entries entries_;  // the most recently used first
  std::unordered_map<std::uint64_t, Entries::iterator> by_hash_;
  std::atomic<std::uint64_t> hits_{0};
  std::atomic<std::uint64_t> misses_{0};
  std::atomic<std::size_t> bytes_{0};
};

}  // namespace tickferry::detail
