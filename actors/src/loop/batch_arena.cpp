#include "loop/batch_arena.hpp"

#include <cstring>

namespace tickferry::detail {

void BatchArena::grow(Region& region, std::size_t used, std::size_t needed) {
  constexpr std::size_t step = 512;
  const std::size_t in_place = needed + step - region.capacity();
  if (region.slab == current_ && region.end == top_ && in_place <= static_cast<std::size_t>(end_ - top_)) {
    top_ = region.end += in_place;
    return prefetch_from(region.begin + used);
  }
  // Room that is never written costs little, and large packets come in bursts.
  const Region larger = allocate(std::max(needed, std::min(4 * needed, needed + slab_size / 4)));
  std::memcpy(larger.begin, region.begin, used);
  release(std::exchange(region, larger).slab);
}

void BatchArena::next_slab(std::size_t size) {
  Slab* const last = current_;
  if (size <= slab_size && !spare_.empty()) {
    current_ = spare_.back();
    spare_.pop_back();
  } else {
    auto slab = std::make_unique<Slab>();
    slab->bytes.reserve(std::max(size, slab_size));
    current_ = slabs_.emplace_back(std::move(slab)).get();
  }
  prefetched_ = top_ = current_->bytes.data();
  end_ = top_ + current_->bytes.capacity();
  if (last != nullptr && last->users == 0) recycle(*last);
}

void BatchArena::recycle(Slab& slab) {
  constexpr std::size_t max_spare = 64;
  const bool ordinary = slab.bytes.capacity() == slab_size;
  if (&slab == current_ && ordinary) {
    prefetched_ = top_ = slab.bytes.data();
  } else if (ordinary && spare_.size() < max_spare) {
    spare_.push_back(&slab);
  } else {
    if (&slab == current_) current_ = nullptr, prefetched_ = top_ = end_ = nullptr;
    std::erase_if(slabs_, [&](const auto& owned) { return owned.get() == &slab; });
  }
}

}  // namespace tickferry::detail
