#pragma once
#include <mutex>
#include <span>
#include <vector>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

class ConnectionMailbox;  // only an address here

/// The connections of one loop whose intakes have something new. A burst of frames is then one
/// message and one wake-up, and the loop knows whose memory it will need next.
class Arrivals {
 public:
  struct Arrival {
    ConnectionMailbox* actor;
    const Footprint* footprint;
    const void* frame;  // null for a transport event
  };

  /// Any thread. True if the loop must be told, which is not again until next_slice() has found none.
  bool add(Arrival arrival);

  // The loop's thread.
  /// Valid until the next call. Those that were forgotten are all null.
  std::span<const Arrival> next_slice(std::size_t most);
  /// Each actor's turn calls it for each part, with work in between, to fetch that of a later one. A
  /// processor drops requests that come all at once.
  void prefetch(Footprint::Part part) noexcept;
  void forget(const ConnectionMailbox& actor);

 private:
  std::vector<Arrival> taken_;
  std::size_t next_ = 0;
  std::size_t next_actor_ = 0;  // to prefetch
  std::size_t turn_ = 0;        // a guess at whose it is
  bool turns_began_ = false;    // since the last slice

  std::mutex mutex_;
  std::vector<Arrival> added_;
  bool told_ = false;
};

}  // namespace tickferry::detail
