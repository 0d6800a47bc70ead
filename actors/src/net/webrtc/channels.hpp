#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "net/webrtc/dcsctp/association.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail::webrtc {

/// What a listener's data channels are called, and what their messages hold.
enum class Dialect : std::uint8_t { native, raw, nethernet };

struct Frame {
  std::uint8_t channel = 0;
  Reliability reliability = Reliability::reliable_ordered;
  Bytes bytes{};
};

/// The data channels that a peer opens (RFC 8832), and frames to their messages and back.
/// docs/network/webrtc.md gives the bytes. One thread at a time.
class Channels {
 public:
  Channels(sctp::Association& association, Dialect dialect, std::size_t max_message, NamedLimit its_max_frame)
      : max_frame{its_max_frame}, association_{association}, dialect_{dialect}, max_message_{max_message} {}

  /// Takes what has come to the association. Throws Fault.
  void read();
  [[nodiscard]] bool has_room(Reliability reliability) const;
  /// Throws Fault if the peer could not take it.
  void send(std::uint8_t channel, ByteView frame, Reliability reliability);
  /// Tells the peer why, if it has a channel for that, and closes them all.
  void close(const std::optional<CloseReason>& why);

  /// The reliable one, and any that the peer has opened before it.
  [[nodiscard]] bool was_opened() const {
    return streams_[reliable] && (!opened_by_ || association_.has_all_through(*opened_by_));
  }
  [[nodiscard]] bool is_closed_by_peer() const noexcept { return streams_[reliable] && !is_open_[reliable]; }
  /// In both directions.
  [[nodiscard]] bool are_closed() const noexcept {
    return !is_open_[reliable] && !is_open_[unreliable] && association_.resets_pending == 0;
  }
  [[nodiscard]] bool may_get_farewell() const noexcept { return is_open_[farewells] && !farewell; }
  [[nodiscard]] std::size_t unfinished() const noexcept { return joined_.size(); }

  NamedLimit max_frame;
  std::vector<Frame> frames;
  std::optional<CloseReason> farewell;

 private:
  enum Role : std::uint8_t { reliable, unreliable, farewells, none };

  [[nodiscard]] Role role_of(std::uint16_t stream) const noexcept;
  [[nodiscard]] Role role_for(Reliability reliability) const noexcept;
  void open(const sctp::Message& request);
  void take(Role role, Bytes message);
  void take_native(Role role, Bytes message);
  void check_size(std::size_t size) const;
  void send_native(std::uint8_t channel, ByteView frame, Reliability reliability);
  void send_message(Role role, Bytes message, sctp::Delivery delivery);

  sctp::Association& association_;
  const Dialect dialect_;
  const std::size_t max_message_;  // the peer's
  std::array<std::optional<std::uint16_t>, none> streams_{};
  std::array<bool, none> is_open_{};
  std::optional<std::uint32_t> opened_by_;  // the highest TSN when the reliable one was opened
  Bytes joined_;
  bool inside_frame_ = false;
  std::uint32_t counter_ = 0;
  std::array<std::uint32_t, max_channels> newest_{};
  std::uint32_t has_newest_ = 0;  // a bit for each channel
};

}  // namespace tickferry::detail::webrtc
