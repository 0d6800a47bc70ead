#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "tickferry/clock.hpp"

namespace tickferry::detail::quic {

/// Finds how fast one path may be sent on, and keeps its queue short. It is given the time, and has no clock.
/// docs/network/quic.md lists its weak points. Its connection's thread.
///
/// It sets a window of bytes on their way, once for each round trip. Inside, times are in seconds.
/// - At a start or after an outage, it more than doubles the window each time, until a queue or loss shows.
/// - It then keeps the queue's delay at 1.5 to 12 ms, or more on a long or jittery path.
/// - Loss cuts the window. What is still lost after that is the path's own, up to 25%, and is ignored.
/// - If a queue stays, it pauses its streams to see whose that is. Against another flow's it competes as TCP
///   does, and looks again every 4 s.
class RateController {
 public:
  explicit RateController(TimePoint now)
      : round_{now}, slice_began_{now}, last_sent_{now}, last_heard_{now} {}

  // `in_flight` is what has been sent, and is neither acknowledged nor lost.
  [[nodiscard]] bool lets_datagram_go(std::size_t in_flight, TimePoint now);
  [[nodiscard]] bool lets_stream_go(std::size_t in_flight, TimePoint now);
  /// When to ask again, after one of those has refused, unless an acknowledgement comes first.
  [[nodiscard]] TimePoint take_wake_up() noexcept;

  void note_sent(std::size_t bytes, TimePoint now);
  /// It comes before the packets of its acknowledgement, which the peer has held back for `ack_delay` of it.
  void note_round_trip(Duration sample, Duration ack_delay);
  void note_acknowledged(std::size_t bytes, TimePoint sent, TimePoint now);
  void note_lost(TimePoint sent);

  /// Bytes a second. It is lower than the link's if the game has never sent that much.
  [[nodiscard]] double rate() const noexcept;
  /// Whether the path shows no queue but that of a tick's own burst.
  [[nodiscard]] bool is_at_ease() const noexcept;
  /// The share of recent packets.
  [[nodiscard]] double loss() const noexcept { return loss_; }

 private:
  static constexpr double packet = 1260;  // a full one, with its IP headers
  static constexpr double first_window = 5 * packet;
  static constexpr double least_window = 2 * packet;
  static constexpr double largest_window = 32e6;
  static constexpr double unknown = 1e9;
  static constexpr std::chrono::seconds probe_interval{4};
  static constexpr std::chrono::seconds memory{10};  // for how long a new base is doubted
  static constexpr TimePoint long_ago = TimePoint{} - (2 * memory);

  enum class Mode : std::uint8_t {
    starting,   // the window grows with each acknowledgement
    steady,     // it follows the queue's delay
    competing,  // another flow keeps the queue full, so it follows loss
  };
  /// Finds out whose the queue is, by taking this flow's share out of it.
  enum class Probe : std::uint8_t { none, pausing, measuring };

  /// From one change of the window until a packet that was sent after it is acknowledged.
  struct Round {
    TimePoint began;
    double sent = 0;
    double bytes = 0;    // acknowledged
    double arrived = 0;  // packets
    double lost = 0;
    double least_rtt = unknown;
    double rtt_sum = 0;
    double ack_delay_sum = 0;
    double samples = 0;
    bool held_back = false;

    [[nodiscard]] double rtt() const noexcept { return rtt_sum / samples; }
  };
  /// The rounds in a row in which the queue was too long.
  struct Episode {
    int rounds = 0;
    double window = 0;  // before it
    double rate = 0;
    std::array<double, 2> queues{};  // of the last two
  };

  void probe_if_due(TimePoint now);
  bool lets_go(bool has_window, TimePoint paced, TimePoint now);
  [[nodiscard]] double pace() const noexcept;
  [[nodiscard]] double target() const noexcept;
  void start(std::size_t bytes, TimePoint now);
  void end_round(TimePoint now);
  [[nodiscard]] bool is_losing(const Round& round);
  void follow_delay(const Round& round, double in_flight);
  void compete(const Round& round);
  void end_probe(double rtt, TimePoint now);
  void take_for_base(double rtt, TimePoint now);
  void begin_competing(double rtt);

  Mode mode_ = Mode::starting;
  Probe probe_ = Probe::none;
  double window_ = first_window;
  double window_before_ = first_window;  // under which the packets of this round were sent
  double rtt_ = 0.1;                     // smoothed
  double base_rtt_ = unknown;            // with no queue
  double last_sample_ = 0;
  double samples_ = 0;
  double jitter_ = 0;     // from one sample to the next
  double spread_ = 0;     // of a round's samples, above their least
  double link_rate_ = 0;  // the most that was delivered lately
  double loss_ = 0;

  Round round_;
  Episode episode_;
  int calm_rounds_ = 0;

  // A start looks at the queue several times in a round.
  TimePoint slice_began_;
  double slice_bytes_ = 0;
  double slice_rtt_ = unknown;
  double slice_samples_ = 0;
  TimePoint held_back_at_{};

  double usual_loss_ = 0.01;  // what the path loses however little is sent
  double recent_packets_ = 0;
  double recent_losses_ = 0;
  int rounds_since_cut_ = 100;
  TimePoint losses_count_from_{};

  std::int64_t period_ = 0;  // of `probe_interval`
  TimePoint last_foreign_queue_ = long_ago;
  double clear_rtt_ = 0;  // the base before that
  double own_rtt_ = 0;    // the most that the last pause would have left, if the queue were all this flow's
  double probed_rtt_ = 0;
  double highest_rtt_ = 0;
  int rounds_competing_ = 0;

  double debt_ = 0;  // bytes that were sent ahead of the pace, at `last_sent_`
  TimePoint last_sent_;
  TimePoint last_heard_;
  TimePoint wake_up_ = never;
};

}  // namespace tickferry::detail::quic
