#pragma once
// Not API.
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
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

/// Whom the game sent a packet to.
enum class Audience : std::uint8_t { player, group };

/// The payloads of the large packets that one thread has compressed; the least recently used go first. Those
/// that are sent again wait to be compressed better. That thread only, but any may read the counts.
class CompressionCache {
 public:
  struct Key {
    ByteView batch;
    CompressionOptions options;
    std::uint64_t hash;  // only finds an entry: the rest is compared
  };
  static Key key_of(ByteView batch, const CompressionOptions& options) noexcept;
  /// Whether a higher level would gain, and be quick enough that no other work waits long for it.
  static bool may_improve(const Key& key) noexcept;

  /// Before its first use. 0 turns it off.
  void set_capacity(std::size_t bytes) noexcept { capacity_ = bytes; }
  [[nodiscard]] bool enabled() const noexcept { return capacity_ != 0; }

  /// Valid until the next insert() or improve().
  std::optional<ByteView> find(const Key& key, Audience audience);
  void insert(const Key& key, ByteView payload);

  using Compress = std::function<ByteView(const CompressionOptions&, ByteView batch)>;
  /// Whenever the thread is idle. Takes the packet that has waited longest; false if none waits.
  bool improve(const Compress& compress) noexcept;
  /// The packets that wait for that, or are in it.
  [[nodiscard]] std::size_t waiting() const noexcept {
    return waiting_count_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t hits() const noexcept { return hits_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t misses() const noexcept { return misses_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_.load(std::memory_order_relaxed); }

 private:
  struct Entry {
    std::uint64_t hash;
    CompressionOptions options;
    std::size_t batch_size;
    Buffer bytes;  // the batch, then its payload
    std::uint64_t burst;
    bool improvable;
  };
  using Entries = std::list<Entry>;

  void erase(Entries::iterator entry) noexcept;
  void line_up(Entry& entry);
  void replace_payload(Entry& entry, ByteView payload);

  std::size_t capacity_ = 0;
  Entries entries_;  // the most recently used first
  std::unordered_map<std::uint64_t, Entries::iterator> by_hash_;
  std::deque<std::uint64_t> waiting_;  // hashes, whose entries may be gone
  std::uint64_t burst_ = 0;            // counts the thread's stretches of work
  std::atomic<std::size_t> waiting_count_{0};
  std::atomic<std::uint64_t> hits_{0};
  std::atomic<std::uint64_t> misses_{0};
  std::atomic<std::size_t> bytes_{0};
};

}  // namespace tickferry::detail
