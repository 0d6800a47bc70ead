#pragma once
#include <atomic>
#include <memory>
#include <optional>

#include "core/backlog.hpp"
#include "loop/actor_link.hpp"
#include "loop/channel_load.hpp"
#include "loop/context.hpp"

namespace tickferry::detail {

/// Gives finished frames to the transport, and keeps whatever it refuses. It belongs to the driver's
/// thread if a worker may send on the transport, and otherwise to the game thread. No call throws.
class Outlet {
 public:
  Outlet(const CodecContext& context, std::unique_ptr<Transport> transport, ReportSink& reports,
         CodecListener& listener)
      : context_{context}, transport_{std::move(transport)}, reports_{&reports}, listener_{listener} {}

  void report_to(ReportSink& reports) noexcept { reports_ = &reports; }

  /// Once, before anything else, if the transport is an ActorTransport.
  void link(std::unique_ptr<ActorLink> link) noexcept { link_ = std::move(link); }
  /// Null for any other transport. Any thread may ask.
  [[nodiscard]] ActorLink* actor_link() const noexcept { return link_.get(); }
  /// Any thread.
  [[nodiscard]] bool has_receipts() const noexcept { return link_ && link_->has_receipts; }

  void perform(OutletCall call, ByteView frame);
  [[nodiscard]] bool wants_work() const noexcept { return link_ && !closed() && link_->wants_work(); }
  /// Only if it wants to.
  void work();

  /// Any thread.
  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_acquire); }
  /// What the transport threw, if that is why it closed.
  [[nodiscard]] std::optional<CloseReason> failure() const {
    return failure_ ? std::optional{*failure_} : std::nullopt;
  }
  /// Any thread: the commands whose bytes the transport has taken.
  [[nodiscard]] QueueDepth completed() const noexcept { return completed_.get(); }
  /// Any thread: how many flushes it has confirmed.
  [[nodiscard]] std::uint64_t confirmed() const noexcept { return confirmed_.get(); }
  /// Any thread: the unreliable packets that it has dropped.
  [[nodiscard]] std::uint64_t stale_packets() const noexcept { return stale_packets_.get(); }
  /// Any thread: a graceful close has given the transport everything.
  [[nodiscard]] bool handed_over() const noexcept { return handed_over_.load(); }

  /// Any thread. The transport would discard a frame from now on, so it is given none.
  void note_peer_gone() noexcept { peer_gone_ = true; }
  [[nodiscard]] bool peer_gone() const noexcept { return peer_gone_.load(); }

  /// Any thread. While it has any channel, the listener hears of each completed command.
  std::atomic<ChannelSet> watched{0};
  ChannelLoad channel_load;

  /// For the game thread's start() and receive().
  [[nodiscard]] Transport& transport() const noexcept { return *transport_; }
  void destroy_transport() noexcept { transport_.reset(); }

 private:
  bool attempt(OutletCall call, ByteView frame);
  void finish(FinishCommand command);
  void set_priority(SetPriority change);
  void redirect(Redirect call, ByteView words);
  void begin_backlog(OutletCall refused, ByteView frame);
  void work_off_backlog();
  void flush();
  void abandon(Cause cause);
  void end_transport(std::optional<Cause> abandoned);
  /// Call inside a catch block.
  void note_failure();

  const CodecContext context_;
  std::unique_ptr<Transport> transport_;
  ReportSink* reports_;
  CodecListener& listener_;
  DepthCounter completed_;
  Counter confirmed_;
  Counter stale_packets_;
  std::unique_ptr<Backlog> backlog_;  // only while something waits
  std::unique_ptr<ActorLink> link_;
  std::unique_ptr<Priorities> priorities_;  // only once one is set, and for no ActorTransport
  bool channels_apart_ = false;             // from the first barrier on
  bool unflushed_ = false;
  std::atomic<bool> peer_gone_{false};
  std::atomic<bool> handed_over_{false};
  std::atomic<bool> closed_{false};
  std::unique_ptr<const CloseReason> failure_;
};

}  // namespace tickferry::detail
