#pragma once
#include <cstdint>

#include "loop/report.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

class Session;

/// All of a session that delivering a batch touches, in one cache line. Game thread; any thread may read
/// `delivered`.
struct alignas(cache_line_size) Receiver : Recipient {
  Receiver(Session& owner, Typing of_format) : session{&owner}, typing{of_format} {}

  Connection handle;
  Session* const session;
  std::uint32_t drain = 0;
  std::uint32_t turns = 0;  // taken in that drain
  const Typing typing;
  bool blocked = false;     // held, or dropping
  bool has_parked = false;  // or had, until its turn ends
  bool arriving = false;    // the callback of move_to() comes before its packets
  bool stranger = false;    // the game has not yet accepted it
  bool taken = false;       // a packet has passed the hooks

  /// Returns how many turns it has then had in this drain.
  std::uint32_t count_turn(std::uint32_t this_drain) noexcept {
    turns = drain == this_drain ? turns + 1 : 1;
    drain = this_drain;
    return turns;
  }
};

inline Receiver& receiver_of(const Report& report) noexcept { return static_cast<Receiver&>(*report.to); }

/// A cursor over the packets of a decoded batch, wherever that lies.
struct Batch {
  ByteView unread{};
  TimePoint arrival{};
  std::uint32_t size = 0;  // what it counts against the limits until it is read, if anything
  std::uint8_t channel = 0;

  /// The report is of a DecodedBatch.
  void open(const Report& report, ByteView payload) noexcept {
    unread = {payload.data(), payload.size()};
    arrival = std::get_if<DecodedBatch>(&report.event)->arrival;
    size = static_cast<std::uint32_t>(payload.size());
    channel = report.channel;
  }
};

inline Batch batch_of(const Report& report, ByteView payload) noexcept {
  Batch batch;
  batch.open(report, payload);
  return batch;
}

/// A hook may have replaced its bytes by none.
inline PacketType type_of_delivered(Typing typing, ByteView bytes) noexcept {
  return bytes.empty() ? PacketType{0} : type_of(typing, bytes);
}

}  // namespace tickferry::detail
