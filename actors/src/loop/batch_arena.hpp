#pragma once
#include <algorithm>
#include <memory>
#include <vector>

#include "tickferry/detail/buffer.hpp"
#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// Its bytes may be read by a loop; the rest is the game thread's.
struct Slab {
  Buffer bytes;
  std::size_t users = 0;
};

/// Room for one batch. It counts as a user of its slab.
struct Region {
  std::uint8_t* begin = nullptr;
  std::uint8_t* end = nullptr;
  Slab* slab = nullptr;

  [[nodiscard]] std::size_t capacity() const noexcept { return static_cast<std::size_t>(end - begin); }
};

/// Lays a tick's batches side by side, where the loops then read them. Writing one run of memory costs the
/// game thread much less than writing a buffer for each connection. Game thread.
class BatchArena {
 public:
  Region allocate(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - top_)) next_slab(size);
    ++current_->users;
    const Region region{top_, top_ + size, current_};
    top_ = region.end;
    prefetch_from(region.begin);
    return region;
  }

  /// Keeps the first `used` bytes.
  void grow(Region& region, std::size_t used, std::size_t needed);
  void release(Slab* slab) {
    if (slab != nullptr && --slab->users == 0) recycle(*slab);
  }

 private:
  static constexpr std::size_t slab_size = std::size_t{1} << 20U;

  // A loop read these lines last, and taking them back one store at a time is slow. A batch that
  // grows longer fetches its own lines, just before it needs them.
  void prefetch_from(std::uint8_t* begin) noexcept {
    constexpr std::size_t lead = 256;
    std::uint8_t* const until = begin + std::min(lead, static_cast<std::size_t>(end_ - begin));
    for (prefetched_ = std::max(prefetched_, begin); until - prefetched_ >= std::ptrdiff_t{cache_line_size};
         prefetched_ += cache_line_size) {
      prefetch_to_write(prefetched_);
    }
  }

  void next_slab(std::size_t size);
  void recycle(Slab& slab);

  std::uint8_t* top_ = nullptr;
  std::uint8_t* end_ = nullptr;
  std::uint8_t* prefetched_ = nullptr;
  Slab* current_ = nullptr;
  std::vector<Slab*> spare_;
  std::vector<std::unique_ptr<Slab>> slabs_;
};

}  // namespace tickferry::detail
