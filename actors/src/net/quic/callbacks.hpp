#pragma once
#include <ngtcp2/ngtcp2.h>

#include <cstddef>

#include "net/quic/peer.hpp"

namespace tickferry::detail::quic {

/// How ngtcp2 reaches a Peer, which is its user data.
struct Callbacks {
  static ngtcp2_callbacks table() noexcept;

  static RateController& controller_of(void* user) noexcept { return static_cast<Peer*>(user)->controller_; }
  static bool take_round_trip(void* user, Duration sample, Duration ack_delay) noexcept;
  static void start_afresh(void* user) noexcept;

 private:
  /// What the step throws ends the connection.
  template <class Step>
  static int guarded(void* user, Step step) noexcept;
  static int take_handshake(ngtcp2_conn* conn, ngtcp2_encryption_level level, std::uint64_t offset,
                            const std::uint8_t* bytes, std::size_t size, void* user) noexcept;
  static int take_stream(ngtcp2_conn* conn, std::uint32_t flags, std::int64_t id, std::uint64_t offset,
                         const std::uint8_t* bytes, std::size_t size, void* user, void* lane) noexcept;
};

}  // namespace tickferry::detail::quic
