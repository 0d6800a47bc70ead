#pragma once
// Snapshots at 60 Hz beside an endless download, from the server of a simulation.
#include <cmath>
#include <ostream>

#include "quic/simulation.hpp"

namespace tickferry::test::quic {

inline constexpr std::size_t mbit = 125'000;
inline constexpr std::size_t KiB = 1024;

/// Shares are in percent, of the link or of the snapshots, and ages in ticks.
struct Figures {
  double download = 0;
  double offered = 0;
  double arrived = 0;
  std::uint64_t median_age = 0;
  std::uint64_t worst_age = 0;  // but for one in a hundred

  friend std::ostream& operator<<(std::ostream& out, const Figures& of) {
    return out << "download " << std::lround(of.download) << " offered " << std::lround(of.offered)
               << " arrived " << std::round(of.arrived * 10) / 10 << " ages " << of.median_age << '/'
               << of.worst_age;
  }
};

struct Traffic {
  std::size_t snapshots = 1;
  std::size_t snapshot_size = 400;
  bool download = true;
  std::function<void()> on_tick{};

  /// An age is that of the newest snapshot that the client has, at each tick after the first quarter.
  [[nodiscard]] Figures run(Simulation& world, std::uint64_t seconds = 12) const {
    constexpr Duration period = Duration{1s} / 60;
    const std::uint64_t ticks = 60 * seconds;
    const std::size_t offered_before = world.server.offered;
    std::size_t downloaded = 0;
    std::size_t arrived = 0;
    std::vector<std::uint64_t> newest(snapshots);
    std::vector<std::uint64_t> ages;
    const std::uint64_t first_tick = static_cast<std::uint64_t>(world.now.time_since_epoch() / period);
    world.client.on_frame = [&](std::uint8_t channel, ByteView bytes) {
      if (channel == 1) return void(downloaded += bytes.size());
      const std::uint64_t tick = (number_in(bytes) / snapshots) - first_tick;
      if (tick >= ticks) return;  // of an earlier run
      std::uint64_t& known = newest[number_in(bytes) % snapshots];
      known = std::max(known, tick);
      if (tick < ticks - 30) ++arrived;  // the last may be on their way
    };
    const Bytes piece(4 * KiB);
    for (std::uint64_t tick = 0; tick < ticks; ++tick) {
      for (std::size_t part = 0; part < snapshots; ++part) {
        if (tick >= ticks / 4) ages.push_back(tick - newest[part]);
        world.server.send(numbered(((first_tick + tick) * snapshots) + part, snapshot_size),
                          Reliability::unreliable);
      }
      while (download && world.server.sender.unsent() < 1024 * KiB)
        world.server.send(piece, Reliability::reliable_ordered, 1);
      if (on_tick) on_tick();
      world.run_for(period);
    }
    world.client.on_frame = {};
    std::sort(ages.begin(), ages.end());
    const auto percent = [](std::size_t part, std::size_t whole) {
      return 100.0 * static_cast<double>(part) / static_cast<double>(whole);
    };
    const std::size_t capacity = world.server.way_out.how.rate * seconds;
    return {percent(downloaded, capacity), percent(world.server.offered - offered_before, capacity),
            percent(arrived, snapshots * (ticks - 30)), ages[ages.size() / 2], ages[ages.size() * 99 / 100]};
  }
};

/// A bulk flow by RFC 9438 through the same queue as the server's. It finds a loss by the gap that it leaves.
class CubicFlow {
 public:
  explicit CubicFlow(Simulation& world) : world_{world} { fill(); }

  /// After its last packets were all lost, as a timeout would.
  void on_tick() {
    if (world_.now - heard_ < 1s) return;
    acknowledged_ = sent_;
    heard_ = world_.now;
    fill();
  }

  std::size_t delivered = 0;
  bool stopped = false;

 private:
  static constexpr std::size_t size = 1260;

  void fill() {
    while (!stopped && static_cast<double>(sent_ - acknowledged_) < window_) {
      const auto on_arrival = [this, number = ++sent_] {
        delivered += size;
        world_.client.way_out.enter({.on_arrival = [this, number] { acknowledge(number); }}, 60, world_.now);
      };
      world_.server.way_out.enter({.on_arrival = on_arrival}, size, world_.now);
    }
  }
  void acknowledge(std::uint64_t number) {
    heard_ = world_.now;
    if (number > acknowledged_ + 1 && acknowledged_ >= recovered_at_) {
      peak_ = window_;
      window_ = reno_ = std::max(0.7 * window_, 2.0);
      epoch_ = world_.now;
      recovered_at_ = sent_;
    } else if (peak_ == 0) {
      window_ += 1;
    } else {
      const double time =
          std::chrono::duration<double>{world_.now - epoch_}.count() - std::cbrt(peak_ * 0.3 / 0.4);
      reno_ += 0.53 / window_;
      window_ =
          std::max(reno_, window_ + (std::max((0.4 * time * time * time) + peak_ - window_, 0.0) / window_));
    }
    acknowledged_ = std::max(acknowledged_, number);
    fill();
  }

  Simulation& world_;
  double window_ = 10;
  double reno_ = 0;
  double peak_ = 0;
  TimePoint epoch_{};
  TimePoint heard_ = world_.now;
  std::uint64_t sent_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t recovered_at_ = 0;
};

}  // namespace tickferry::test::quic
