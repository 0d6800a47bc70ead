#pragma once
#include <bit>
#include <vector>

#include "tickferry/connection.hpp"
#include "tickferry/tickferry.h"

namespace tickferry::c {

/// Finds a connection's handle with one load, since each call of a hook or the packet handler needs it. Ids
/// are counted up, so few connections want the same place; of those, it keeps the last. Game thread.
class HandleCache {
 public:
  /// Null if it does not have it.
  [[nodiscard]] tickferry_connection* find(ConnectionId id) const noexcept {
    const Place& place = places_[id & mask_];
    return place.id == id ? place.handle : nullptr;
  }
  /// A null `handle` takes it out.
  void set(ConnectionId id, tickferry_connection* handle) noexcept { places_[id & mask_] = {id, handle}; }

  /// It may forget all that it has.
  void reserve(std::size_t connections) {
    if (places_.size() >= 2 * connections) return;
    places_ = std::vector<Place>(std::bit_ceil(2 * connections));
    mask_ = places_.size() - 1;
  }

 private:
  struct Place {
    ConnectionId id = 0;
    tickferry_connection* handle = nullptr;
  };

  std::vector<Place> places_{Place{}};
  std::size_t mask_ = 0;
};

}  // namespace tickferry::c
