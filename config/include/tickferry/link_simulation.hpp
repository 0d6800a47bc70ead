#pragma once
/// @file
/// A bad link on request, for tests.
#include <cstddef>
#include <cstdint>

#include "tickferry/clock.hpp"

namespace tickferry {

/// What one end of a QUIC connection does to its own datagrams, in each direction, below the layer that
/// resends them. They pass the rate's queue, the loss and the delay in that order. A plain value; set fields
/// by name. The default does nothing.
struct LinkSimulation {
  double loss = 0;                             ///< The share that is lost, from 0 to 1.
  Duration delay{};                            ///< One way, so the ping grows by twice this.
  Duration jitter{};                           ///< Each datagram waits up to this much more.
  bool reorder = false;                        ///< Whether jitter lets a datagram pass another.
  std::size_t rate = 0;                        ///< Bytes a second, with IP and UDP headers. 0: no limit.
  std::size_t queue = std::size_t{64} << 10U;  ///< Bytes that may wait for that rate. Any more are lost.
  bool policer = false;  ///< Nothing waits for the rate, and `queue` is the burst that may pass at once.
  Duration new_address_every{};  ///< A client takes a new port this often, as a phone may. Zero: never.
  std::uint32_t seed = 1;        ///< The same seed loses and delays the same datagrams, by their count.

  bool operator==(const LinkSimulation&) const = default;
};

}  // namespace tickferry
