#include "net/quic/rate_controller.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <tuple>
#include <utility>

namespace tickferry::detail::quic {
namespace {

double in_seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }
Duration of_seconds(double time) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{time});
}

}  // namespace

double RateController::rate() const noexcept { return window_ / rtt_; }

bool RateController::is_at_ease() const noexcept {
  const double usual = base_rtt_ + target();
  return mode_ != Mode::competing && probe_ == Probe::none && rtt_ < usual + 0.010 &&
         last_sample_ < usual + 0.025;
}

// A little above the rate, so that it is the window that limits, and acknowledgements set the beat.
double RateController::pace() const noexcept { return rate() * (mode_ == Mode::starting ? 1.7 : 1.25); }

/// The delay to keep in the queue: as little as can be told from none.
double RateController::target() const noexcept {
  const double one_packet = packet / std::max(link_rate_, rate());
  // A tick's burst makes samples differ by some milliseconds on any link, and so do packets of two sizes.
  const double scatter = std::max(jitter_, spread_);
  const double noise = std::min(2.2 * scatter, 5 * (scatter - 0.002)) - std::min(one_packet / 2, 0.010);
  return std::max({0.0015, base_rtt_ / 33, std::min(1.4 * one_packet, 0.012), noise});
}

// Datagrams come in a burst for each tick, and must not wait for the streams that were sent before it.
bool RateController::lets_datagram_go(std::size_t in_flight, TimePoint now) {
  probe_if_due(now);
  const double window = probe_ == Probe::pausing ? window_ / 2 : std::max(window_, window_before_);
  return lets_go(static_cast<double>(in_flight) < (1.5 * window) + (3 * packet), now, now);
}

bool RateController::lets_stream_go(std::size_t in_flight, TimePoint now) {
  probe_if_due(now);
  const double window = probe_ == Probe::pausing ? least_window : window_;
  return lets_go(static_cast<double>(in_flight) + (packet / 2) < window,
                 last_sent_ + of_seconds(debt_ / pace()), now);
}

// All of a process's flows look at the same moments, so that a queue which they share runs empty.
void RateController::probe_if_due(TimePoint now) {
  const auto period = now.time_since_epoch() / probe_interval;
  const bool doubts = mode_ == Mode::competing || now - last_foreign_queue_ < memory;
  if (std::exchange(period_, period) == period || !doubts) return;
  probe_ = Probe::pausing;
  round_ = {now};
}

// If all that is on its way is lost, only a later packet brings the acknowledgement that says so.
bool RateController::lets_go(bool has_window, TimePoint paced, TimePoint now) {
  const TimePoint allowed = has_window ? paced : last_sent_ + of_seconds(std::clamp(2 * rtt_, 0.25, 1.0));
  if (allowed <= now) return true;
  round_.held_back = true;
  held_back_at_ = now;
  wake_up_ = std::min(wake_up_, allowed);
  return false;
}

TimePoint RateController::take_wake_up() noexcept { return std::exchange(wake_up_, never); }

// Timers are coarse, so a little of the time that went unused can be made up for.
void RateController::note_sent(std::size_t bytes, TimePoint now) {
  const double paid = in_seconds(now - std::exchange(last_sent_, now)) * pace();
  debt_ = std::max(debt_ - paid, -std::max(0.002 * pace(), packet)) + static_cast<double>(bytes);
  debt_ = std::min(debt_, window_);
  round_.sent += static_cast<double>(bytes);
}

void RateController::note_round_trip(Duration sample, Duration ack_delay) {
  const double whole = std::max(in_seconds(sample), 1e-5);
  const double rtt = in_seconds(sample - ack_delay);
  if (base_rtt_ == unknown) std::tie(rtt_, last_sample_) = std::pair{whole, rtt};
  rtt_ += (whole - rtt_) / 8;
  samples_ = std::min(samples_ + 1, 32.0);
  jitter_ += (std::min(std::abs(rtt - std::exchange(last_sample_, rtt)), 0.05) - jitter_) / samples_;
  base_rtt_ = std::min(base_rtt_, rtt);
  slice_rtt_ = std::min(slice_rtt_, rtt);
  ++slice_samples_;
  round_.least_rtt = std::min(round_.least_rtt, rtt);
  round_.rtt_sum += whole;
  round_.ack_delay_sum += whole - rtt;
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
    link_rate_ = 0;
    losses_count_from_ = now;
  }
  round_.bytes += static_cast<double>(bytes);
  ++round_.arrived;
  if (mode_ == Mode::starting) start(bytes, now);
  if (sent >= round_.began && round_.samples >= 2 && in_seconds(now - round_.began) >= 0.005) end_round(now);
  window_ = std::clamp(window_, least_window, largest_window);
}

// While there is a queue, acknowledgements come at the link's rate.
void RateController::start(std::size_t bytes, TimePoint now) {
  if (in_seconds(now - held_back_at_) < rtt_)
    window_ += (window_ < 4 * first_window ? 1 : 1.5) * static_cast<double>(bytes);
  slice_bytes_ += static_cast<double>(bytes);
  const double span = in_seconds(now - slice_began_);
  if (span < std::max(base_rtt_ / 5, 0.015) || slice_samples_ < 3) return;
  link_rate_ = std::max(link_rate_, slice_bytes_ / span);
  if (slice_rtt_ - base_rtt_ > std::max(2 * target(), base_rtt_ / 8) &&
      in_seconds(now - held_back_at_) < rtt_) {
    mode_ = Mode::steady;
    window_before_ = window_;
    window_ = std::clamp(link_rate_ * (base_rtt_ + target()), window_ / 5, window_);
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
  const double in_flight = delivered * round.rtt();  // by Little's law, without what is lost
  const double window = window_;
  link_rate_ = std::max(0.98 * link_rate_, delivered);
  const double spread = round.rtt() - (round.ack_delay_sum / round.samples) - round.least_rtt;
  if (mode_ == Mode::steady) spread_ += (std::min(spread, 3 * jitter_) - spread_) / 8;
  if (probe_ == Probe::pausing) {
    probe_ = Probe::measuring;
    own_rtt_ = round.rtt() * std::min((round.sent / round.bytes) + 0.08, 0.9);
  } else if (probe_ == Probe::measuring) {
    end_probe(round.least_rtt, now);
  } else if (is_losing(round)) {
    const bool starts = mode_ == Mode::starting;
    const double passed = starts ? std::max(in_flight, 0.7 * link_rate_ * base_rtt_) : in_flight;
    window_ = std::clamp(0.9 * passed, window_ / (starts ? 8 : 3), 0.9 * window_);
    if (starts) mode_ = Mode::steady;
    calm_rounds_ = 0;
    losses_count_from_ = now;
  } else if (mode_ == Mode::competing) {
    compete(round);
  } else if (mode_ == Mode::steady && rounds_since_cut_ >= 2) {
    follow_delay(round, in_flight * (round.arrived + round.lost) / round.arrived);
  }
  window_before_ = window;
}

// A cut goes below what the path has just delivered. So what is lost after it is the path's own doing, and no
// sign of a full queue or a policer.
bool RateController::is_losing(const Round& round) {
  rounds_since_cut_ = std::min(rounds_since_cut_ + 1, 100);
  if (rounds_since_cut_ < 2) return false;
  const double packets = round.arrived + round.lost;
  recent_packets_ = (0.75 * recent_packets_) + packets;
  recent_losses_ = (0.75 * recent_losses_) + round.lost;
  const double expected = usual_loss_ * recent_packets_;
  const bool losing = recent_losses_ > (1.1 * expected) + (2.5 * std::sqrt(expected)) + 1.5;
  const double share = round.lost / packets;
  if (rounds_since_cut_ <= 3) {
    usual_loss_ += std::min(packets / 60, 0.5) * (std::min(share, 0.25) - usual_loss_);
  } else if (!losing) {
    usual_loss_ += std::min(packets / 2000, 0.02) * (share - usual_loss_);
  }
  if (!losing) return false;
  recent_packets_ = recent_losses_ = 0;
  rounds_since_cut_ = 0;
  return true;
}

void RateController::follow_delay(const Round& round, double in_flight) {
  const double queue = round.least_rtt - base_rtt_;
  const double spare = (target() - queue) / round.rtt();
  calm_rounds_ = queue < target() / 2 && round.held_back ? calm_rounds_ + 1 : 0;
  // What was taken for a longer path has shrunk again, as only a queue does.
  if (round_.began - last_foreign_queue_ < memory &&
      round.least_rtt < probed_rtt_ - std::max(target(), probed_rtt_ / 20) &&
      round.least_rtt > clear_rtt_ + target())
    return begin_competing(round.rtt());
  if (spare >= 0) {
    episode_ = {};
    // The longer the queue stays empty with no loss, the further off the link's rate must be.
    const int rounds = std::min(calm_rounds_, rounds_since_cut_ / 3);
    const double haste = rounds < 2 ? 0 : 0.01 * std::exp2(std::min(rounds, 8) - 2);
    if (round.held_back)
      window_ *= 1 + std::min(std::max(spare / (rounds_since_cut_ < 20 ? 4 : 2), haste), 0.25);
    return;
  }
  if (episode_.rounds++ == 0) episode_ = {1, window_, std::max(in_flight / round.rtt(), link_rate_ / 2), {}};
  // The last change may not have shown yet, so this starts from the window before it.
  window_ = std::clamp(std::min(window_before_, 1.1 * in_flight) * (1 + spare), window_ / 2, window_);
  const auto [older, last] = std::exchange(episode_.queues, {episode_.queues[1], queue});
  const bool stays = window_ <= std::max(0.7 * episode_.window, least_window) && queue > 0.8 * older;
  const bool grows = queue > std::max({last, older, 2 * target()});
  if (episode_.rounds >= 3 && (stays || grows)) probe_ = Probe::pausing;
}

// As TCP does it, from a quick start. A full queue loses packets when it is at its longest.
void RateController::compete(const Round& round) {
  if (round.rtt() > 1.6 * probed_rtt_ && round.rtt() > highest_rtt_ && rounds_competing_ < 6)
    probe_ = Probe::pausing;
  highest_rtt_ = std::max(highest_rtt_, round.rtt());
  if (round.lost > usual_loss_ * round.arrived && round.rtt() > 0.8 * highest_rtt_) {
    window_ *= 0.85;
    losses_count_from_ = round_.began;
  } else if (round.held_back) {
    window_ += std::max(2 * packet, window_ / (rounds_competing_ < 3 ? 2 : 50));
  }
  rounds_competing_ = std::min(rounds_competing_ + 1, 100);
}

// A delay that is not this flow's own is a longer path if it holds still, and another flow's queue if not.
void RateController::end_probe(double rtt, TimePoint now) {
  probe_ = Probe::none;
  const double queue = rtt - base_rtt_;
  // Datagrams go on during a pause, so a long queue may need several.
  if (queue > 2 * target() && rtt < own_rtt_) {
    probe_ = Probe::pausing;
    return;
  }
  const Episode episode = std::exchange(episode_, {});
  if (mode_ == Mode::competing) {
    const double before = std::exchange(probed_rtt_, rtt);
    if (queue > 2 * target() && std::abs(rtt - before) > std::max(0.002, jitter_ / 2)) return;
    mode_ = Mode::steady;
    window_ *= std::min(rtt / highest_rtt_, 1.0);
    if (queue > 2 * target()) take_for_base(rtt, now);
    return;
  }
  if (queue <= target() || episode.rounds < 3) return;
  window_ = std::max(window_, episode.rate * rtt);
  const bool holds_still = std::abs(queue - episode.queues[1]) < target();
  if (holds_still || queue < 3 * target()) return take_for_base(rtt, now);
  probed_rtt_ = rtt;
  begin_competing(rtt);
}

void RateController::take_for_base(double rtt, TimePoint now) {
  if (now - std::exchange(last_foreign_queue_, now) > memory) clear_rtt_ = base_rtt_;
  base_rtt_ = probed_rtt_ = rtt;
}

void RateController::begin_competing(double rtt) {
  mode_ = Mode::competing;
  if (round_.began - std::exchange(last_foreign_queue_, long_ago) < memory)
    base_rtt_ = std::min(base_rtt_, clear_rtt_);
  window_ = std::max(window_, 2 * first_window);
  highest_rtt_ = rtt;
  rounds_competing_ = 0;
}

}  // namespace tickferry::detail::quic
