#pragma once
#include <atomic>
#include <optional>

#include "loop/channel_load.hpp"
#include "support/counters.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

struct ConnectionState;
class EndpointState;

/// Each channel's outbound backlog against the watermarks, and the whole connection's against its own limits
/// and the totals. `open` is the size of its open batch. Game thread.
class SendLimits {
 public:
  SendLimits(ConnectionState& connection, EndpointState& endpoint) noexcept
      : connection_{connection}, endpoint_{&endpoint} {}

  /// Whether so many more bytes would meet no limit or watermark, by an estimate that errs towards no.
  [[nodiscard]] bool far_from_limits(std::size_t bytes) const noexcept;
  void refresh_estimate() noexcept;
  /// The exact answer to a send. It may close the connection. The open batch is on that channel.
  SendResult admit(std::uint8_t channel, std::size_t open, std::size_t bytes);
  /// Reacts to a limit of the whole connection, which a send on that channel has met.
  SendResult overflow(std::uint8_t channel, const char* complaint, NamedLimit limit);
  /// How large the open batch may grow before admit() must be asked.
  [[nodiscard]] std::size_t to_watermark(std::uint8_t channel) noexcept;
  void count_submitted(std::size_t bytes) noexcept { submitted_.add({1, bytes}); }

  /// A congested channel may have room again.
  void note_progress();
  /// One packet fewer waits for its verdict.
  void note_receipt() {
    if (refused_) note_progress();
  }
  [[nodiscard]] bool room_check_due() const noexcept { return room_check_due_; }
  /// True if that ended the congestion of any channel.
  bool check_room(std::size_t open);
  void set_congested(ChannelSet channels) noexcept;

  void leave_endpoint() noexcept;
  void join_endpoint(EndpointState& endpoint) noexcept;

  // Any thread.
  [[nodiscard]] QueueDepth submitted() const noexcept { return submitted_.get(); }
  void note_large_backlog(bool large) noexcept { large_backlog_.store(large, std::memory_order_relaxed); }

 private:
  [[nodiscard]] QueueDepth estimate(std::size_t open) const noexcept;
  [[nodiscard]] std::optional<NamedLimit> own_limit_met(QueueDepth queued) const;
  [[nodiscard]] std::optional<NamedLimit> total_met(QueueDepth queued, std::uint64_t times = 1) const;
  [[nodiscard]] std::optional<NamedLimit> press_total(QueueDepth queued, QueueDepth added);
  [[gnu::noinline, nodiscard]] std::size_t exactly_to_watermark(std::uint8_t channel) const noexcept;
  void congest(std::uint8_t channel);
  [[nodiscard]] bool is_well_within_limits(QueueDepth queued) const;
  [[nodiscard]] ChannelSet channels_with_room(std::size_t open);

  ConnectionState& connection_;
  EndpointState* endpoint_;
  DepthCounter submitted_;
  QueueDepth completed_seen_;  // a stale copy of the outlet's counter, refreshed only near a limit
  std::size_t backlog_seen_ = 0;
  ChannelSet congested_ = 0;
  bool refused_ = false;  // at a limit of the whole connection, which then holds back every channel
  bool room_check_due_ = false;
  std::atomic<bool> large_backlog_{false};
};

}  // namespace tickferry::detail
