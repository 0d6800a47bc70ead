#include "net/quic/rate_controller.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace tickferry::detail::quic {
namespace {

double in_seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }
Duration of_seconds(double time) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{time});
}

}  // namespace

double RateController::rate() const noexcept { return window_ / rtt_; }

// A little above the rate, so that it is the window that limits, and acknowledgements set the beat.
double RateController::pace() const noexcept { return rate() * (mode_ == Mode::starting ? 1.7 : 1.25); }

/// The delay to keep in the queue: as little as can be told from none.
double RateController::target() const noexcept {
  return std::max({0.003, base_rtt_ / 25, std::min(1.2 * packet / rate(), 0.025), 2 * jitter_});
}

// Datagrams come in a burst for each tick, and should not wait for the streams that were sent before it.
bool RateController::lets_datagram_go(std::size_t in_flight, TimePoint now) {
  return lets_go(static_cast<double>(in_flight) < (1.5 * window_) + (3 * packet),
                 std::max(0.010, 16 * packet / pace()), now);
}

bool RateController::lets_stream_go(std::size_t in_flight, TimePoint now) {
  const double window = probe_ == Probe::pausing ? least_window : window_;
  return lets_go(static_cast<double>(in_flight) + (packet / 2) < window, 0, now);
}

// If all that is on its way is lost, only a later packet brings the acknowledgement that says so.
bool RateController::lets_go(bool has_window, double debt, TimePoint now) {
  const TimePoint allowed =
      has_window ? paced_until_ - of_seconds(debt) : last_sent_ + of_seconds(std::clamp(2 * rtt_, 0.25, 1.0));
  if (allowed <= now) return true;
  round_.held_back = true;
  held_back_at_ = now;
  wake_up_ = std::min(wake_up_, allowed);
  return false;
}

TimePoint RateController::take_wake_up() noexcept { return std::exchange(wake_up_, never); }

// Timers are coarse, so a little of the time that went unused can be made up for.
void RateController::note_sent(std::size_t bytes, TimePoint now) {
  const Duration burst = of_seconds(std::max(0.002, packet / pace()));
  paced_until_ = std::max(paced_until_, now - burst) + of_seconds(static_cast<double>(bytes) / pace());
  last_sent_ = now;
}

void RateController::note_round_trip(Duration sample) {
  const double rtt = std::max(in_seconds(sample), 1e-5);
  if (base_rtt_ == unknown) rtt_ = last_sample_ = rtt;
  rtt_ += (rtt - rtt_) / 8;
  jitter_ += (std::min(std::abs(rtt - std::exchange(last_sample_, rtt)), 0.05) - jitter_) / 32;
  base_rtt_ = std::min(base_rtt_, rtt);
  slice_rtt_ = std::min(slice_rtt_, rtt);
  ++slice_samples_;
  round_.least_rtt = std::min(round_.least_rtt, rtt);
  round_.rtt_sum += rtt;
  ++round_.samples;
}

void RateController::note_lost(TimePoint sent) {
  loss_ += (1 - loss_) / 128;
  if (sent >= losses_count_from_) ++round_.lost;
}

void RateController::note_acknowledged(std::size_t bytes, TimePoint sent, TimePoint now) {
  loss_ -= loss_ / 128;
  // After an outage or a long rest, what was known of the path may no longer hold.
  if (in_seconds(now - std::exchange(last_heard_, now)) > std::max(1.0, 4 * rtt_)) {
    mode_ = Mode::starting;
    probe_ = Probe::none;
    window_ = window_before_ = std::max(first_window, window_ / 4);
    round_ = {now};
    episode_ = {};
    best_rate_ = 0;
    losses_count_from_ = now;
  }
  round_.bytes += static_cast<double>(bytes);
  ++round_.arrived;
  if (mode_ == Mode::starting) start(bytes, now);
  if (sent >= round_.began && round_.samples >= 2 && in_seconds(now - round_.began) >= 0.005) end_round(now);
  window_ = std::clamp(window_, least_window, 32e6);
}

// While there is a queue, acknowledgements come at the link's rate.
void RateController::start(std::size_t bytes, TimePoint now) {
  if (in_seconds(now - held_back_at_) < rtt_) window_ += 1.5 * static_cast<double>(bytes);
  slice_bytes_ += static_cast<double>(bytes);
  const double span = in_seconds(now - slice_began_);
  if (span < std::max(base_rtt_ / 5, 0.015) || slice_samples_ < 3) return;
  best_rate_ = std::max(best_rate_, slice_bytes_ / span);
  if (slice_rtt_ - base_rtt_ > std::max(2 * target(), base_rtt_ / 8) &&
      in_seconds(now - held_back_at_) < rtt_) {
    mode_ = Mode::steady;
    window_ = window_before_ = std::min(window_, best_rate_ * (base_rtt_ + target()));
    round_ = {now};
    losses_count_from_ = now;
  }
  slice_began_ = now;
  slice_bytes_ = slice_samples_ = 0;
  slice_rtt_ = unknown;
}

void RateController::end_round(TimePoint now) {
  const Round round = std::exchange(round_, {now});
  const double delivered = round.bytes / in_seconds(now - round.began);
  // By Little's law. What is lost takes up room in the window too.
  const double in_flight = delivered * (round.rtt_sum / round.samples);
  const double window = window_;
  if (probe_ == Probe::pausing) {
    probe_ = Probe::measuring;
  } else if (probe_ == Probe::measuring) {
    end_probe(round.least_rtt, now);
  } else if (is_losing(round)) {
    const double passed = std::max(in_flight, mode_ == Mode::starting ? best_rate_ * base_rtt_ : 0);
    window_ = std::clamp(0.95 * passed / (1 - usual_loss_), window_ / (mode_ == Mode::starting ? 8 : 2),
                         0.9 * window_);
    if (mode_ == Mode::starting) mode_ = Mode::steady;
    calm_rounds_ = -2;
    losses_count_from_ = now;
  } else if (mode_ == Mode::competing) {
    compete(round);
  } else if (mode_ == Mode::steady) {
    follow_delay(round, in_flight * (round.arrived + round.lost) / round.arrived);
  }
  window_before_ = window;
}

// Loss that goes on after a cut is the path's own, and no sign of a full queue.
bool RateController::is_losing(const Round& round) {
  const double packets = round.arrived + round.lost;
  recent_packets_ = (0.75 * recent_packets_) + packets;
  recent_losses_ = (0.75 * recent_losses_) + round.lost;
  const bool follows_cut = ++rounds_since_cut_ >= 2 && rounds_since_cut_ <= 4;
  const double expected = usual_loss_ * recent_packets_;
  const bool losing = recent_losses_ > (1.2 * expected) + (2.5 * std::sqrt(expected)) + 1.5;
  if (rounds_since_cut_ >= 2) {
    const double weight = std::min(packets / (follows_cut ? 60 : 1000), follows_cut ? 0.5 : 0.02);
    usual_loss_ = std::min(usual_loss_ + (weight * ((round.lost / packets) - usual_loss_)), 0.25);
  }
  if (!losing || rounds_since_cut_ < 2) return false;
  recent_packets_ = recent_losses_ = 0;
  rounds_since_cut_ = 0;
  return true;
}

void RateController::follow_delay(const Round& round, double in_flight) {
  const double rtt = round.rtt_sum / round.samples;
  const double queue = round.least_rtt - base_rtt_;
  const double spare = target() - queue;
  calm_rounds_ = queue < target() / 2 && round.held_back ? calm_rounds_ + 1 : std::min(calm_rounds_, 0);
  if (spare >= 0) {
    episode_ = {};
    // The longer the queue stays empty, the further off the link's rate must be.
    const double haste = std::min(0.01 * std::exp2(std::min(calm_rounds_, 8) - 2), 0.25);
    if (round.held_back)
      window_ *= 1 + std::max(std::min(spare / rtt / 2, 0.25), calm_rounds_ >= 2 ? haste : 0);
    return;
  }
  if (episode_.rounds++ == 0) episode_ = {1, window_, in_flight / rtt, {}};
  // The last change may not have shown yet, so this starts from the window that these packets were sent
  // under.
  window_ = std::clamp(std::min(window_before_, 1.1 * in_flight) * (1 + (spare / rtt)), window_ / 2, window_);
  const bool has_given_way = window_ <= std::max(0.7 * episode_.window, least_window);
  if (episode_.rounds >= 3 && has_given_way && queue > 0.8 * episode_.queues[0]) probe_ = Probe::pausing;
  episode_.queues = {episode_.queues[1], queue};
}

// A full queue loses packets when it is at its longest.
void RateController::compete(const Round& round) {
  const double rtt = round.rtt_sum / round.samples;
  highest_rtt_ = std::max(highest_rtt_, rtt);
  if (round.lost > usual_loss_ * round.arrived && rtt > 0.9 * highest_rtt_) {
    window_ *= 0.8;
    losses_count_from_ = round_.began;
  } else if (round.held_back) {
    window_ += std::max(packet, window_ / 50);
  }
  if (++rounds_competing_ % 12 == 0) probe_ = Probe::pausing;
}

// A delay that is not this flow's own is a longer path if it holds still, and another flow's queue if not.
void RateController::end_probe(double rtt, TimePoint now) {
  probe_ = Probe::none;
  const Episode episode = std::exchange(episode_, {});
  const double before = std::exchange(probed_rtt_, rtt);
  if (mode_ == Mode::competing) {
    if (rtt - base_rtt_ > 2 * target() && std::abs(rtt - before) > target()) return;
    mode_ = Mode::steady;
    window_ *= std::min(rtt / highest_rtt_, 1.0);
    if (rtt - base_rtt_ > 2 * target()) base_rtt_ = rtt;
    last_foreign_queue_ = now;
    return;
  }
  if (rtt - base_rtt_ <= target()) return;
  window_ = std::max(window_, episode.rate * rtt);
  if (now - std::exchange(last_foreign_queue_, now) > std::chrono::seconds{10}) {
    base_rtt_ = rtt;
    return;
  }
  mode_ = Mode::competing;
  window_ = std::max(window_, 2 * first_window);
  highest_rtt_ = rtt;
  rounds_competing_ = 0;
}

}  // namespace tickferry::detail::quic
