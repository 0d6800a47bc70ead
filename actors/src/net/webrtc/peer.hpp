#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "net/webrtc/channels.hpp"
#include "net/webrtc/dtls.hpp"
#include "net/webrtc/sdp.hpp"

namespace tickferry::detail::webrtc {

/// What a listener's peers have in common.
struct PeerSettings {
  explicit PeerSettings(const ListenRequest& request);

  std::shared_ptr<const DtlsContext> dtls = std::make_shared<DtlsContext>();
  Dialect dialect;
  NamedLimit max_frame;
  NamedLimit max_stranger_frame;
  Duration time_to_join;
  Duration timeout;
};

/// One connection's DTLS, SCTP and data channels, from its offer to its close. It has no lock, clock or
/// socket. Whatever goes wrong in it becomes its `end`.
class Peer {
 public:
  struct Quality {
    Duration rtt{};
    double loss = 0;
    std::uint64_t rate = 0;
  };

  Peer(std::shared_ptr<const PeerSettings> settings, const Offer& offer, TimePoint now);

  /// Once a check has passed. Until then it holds nothing but a few words of the offer.
  void begin();
  /// True if the datagram was new, and is proven to be the peer's.
  bool receive(ByteView datagram, TimePoint now);
  /// False if it has no room. Then take_room() is true once it has.
  bool send(std::uint8_t channel, ByteView frame, Reliability reliability, TimePoint now);
  /// Delivers what it holds, or in a hurry only a last word, and tells the peer why. The first reason counts.
  void close(const CloseReason& reason, bool in_a_hurry, TimePoint now);
  /// As close() in a hurry, for a reason that its own connection has yet to hear of.
  void fail(const CloseReason& reason, TimePoint now);
  /// Ends it at once, with no word but that of DTLS.
  void finish(const CloseReason& end);
  /// Does what is due, and makes its datagrams. Returns when to call it again.
  TimePoint advance(TimePoint now);

  Datagrams take_datagrams();
  std::vector<Frame> take_frames();
  bool take_room();
  void set_input(bool takes_data, bool is_stranger);

  [[nodiscard]] bool is_secured() const noexcept { return association_ != nullptr; }
  [[nodiscard]] bool was_opened() const noexcept { return was_opened_; }
  [[nodiscard]] bool is_closing() const noexcept { return stage_ != Stage::open; }
  /// It sends nothing more.
  [[nodiscard]] bool is_finished() const noexcept { return stage_ == Stage::finished; }
  /// It follows the last frame.
  [[nodiscard]] const std::optional<CloseReason>& end() const noexcept { return end_; }
  /// What the peer has not acknowledged. From the end on, what was lost.
  [[nodiscard]] std::size_t backlog() const noexcept { return backlog_; }
  /// That the peer has made it hold.
  [[nodiscard]] std::size_t memory() const;
  [[nodiscard]] Quality quality() const;
  [[nodiscard]] TimePoint heard() const noexcept { return heard_; }

 private:
  enum class Stage : std::uint8_t { open, delivering, parting, finished };

  void attempt(const auto& step);
  void read_channels(TimePoint now);
  TimePoint keep_time(TimePoint now);
  TimePoint keep_alive(TimePoint now);
  void part(const CloseReason& end, TimePoint now);
  [[nodiscard]] CloseReason why_not_open() const;

  const std::shared_ptr<const PeerSettings> settings_;
  std::vector<Fingerprint> fingerprints_;
  const Side role_;
  const std::uint16_t sctp_port_;
  const std::uint32_t max_message_;

  std::unique_ptr<Dtls> dtls_;
  std::unique_ptr<sctp::Association> association_;
  std::unique_ptr<Channels> channels_;

  Stage stage_ = Stage::open;
  bool was_opened_ = false;
  std::optional<Reliability> refused_;  // the kind that needs the least room
  TimePoint deadline_;                  // of its stage
  TimePoint heard_;
  TimePoint next_ping_{};
  std::size_t backlog_ = 0;
  std::optional<CloseReason> farewell_;
  std::optional<CloseReason> end_;
};

}  // namespace tickferry::detail::webrtc
