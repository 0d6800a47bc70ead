#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <random>
#include <utility>

#include "tickferry/link_simulation.hpp"

namespace tickferry::detail::quic {

/// One direction of a simulated link. It is given the time. One thread at a time.
template <class Datagram>
class BadLink {
 public:
  /// `way` sets it apart from others with the same seed.
  BadLink(const LinkSimulation& simulation, std::uint32_t way) : how{simulation} {
    std::seed_seq seeds{simulation.seed, way};
    random_.seed(seeds);
  }

  /// `size` is what it takes on the wire.
  void enter(Datagram datagram, std::size_t size, TimePoint now) {
    constexpr std::size_t most_on_the_way = 65536;
    const bool lost = draw() < how.loss;
    const Duration jitter = std::chrono::duration_cast<Duration>(how.jitter * draw());
    if (how.rate != 0) {
      const TimePoint done = std::max(free_at_, now) + time_for(size);
      // Even the shortest queue passes a datagram that finds it empty.
      if (free_at_ > now && done - now > time_for(how.queue)) return;
      free_at_ = done;
      if (!how.policer) now = done;
    }
    if (lost || on_the_way_.size() >= most_on_the_way) return;
    last_due_ = std::max(now + how.delay + jitter, how.reorder ? TimePoint{} : last_due_);
    on_the_way_.emplace(last_due_, std::move(datagram));
  }

  /// When the next one leaves.
  [[nodiscard]] TimePoint due() const noexcept {
    return on_the_way_.empty() ? never : on_the_way_.begin()->first;
  }
  Datagram leave() { return std::move(on_the_way_.extract(on_the_way_.begin()).mapped()); }

  LinkSimulation how;

 private:
  /// From 0 to 1, and the same with every standard library.
  double draw() { return static_cast<double>(random_()) / 4294967296.0; }
  [[nodiscard]] Duration time_for(std::size_t bytes) const {
    return std::chrono::duration_cast<Duration>(
        std::chrono::duration<double>{static_cast<double>(bytes) / static_cast<double>(how.rate)});
  }

  std::mt19937 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the constructor seeds it
  std::multimap<TimePoint, Datagram> on_the_way_;
  TimePoint free_at_{};
  TimePoint last_due_{};
};

}  // namespace tickferry::detail::quic
