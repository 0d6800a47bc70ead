#pragma once
#include <string>
#include <utility>

#include "core/outlet_call.hpp"
#include "loop/intake.hpp"
#include "net/actor_transport.hpp"

namespace tickferry::detail {

/// What an outlet keeps for an ActorTransport: the numbers of its receipts, and whether it has work to do.
/// The driver's thread, until the transport is closed. What the transport throws passes through.
class ActorLink {
 public:
  ActorLink(ActorTransport& transport, Intake& intake, bool tracks)
      : has_receipts{tracks}, transport_{transport}, intake_{intake} {}

  /// Any thread. A receipt is for one frame, so there is none if a packet may become several.
  const bool has_receipts;
  Duration unreliable_lifetime{};

  void move_to_loop() noexcept { on_loop_ = true; }

  void track_next_frame() noexcept { next_receipt_ = ++last_receipt_; }
  /// The number of a tracked packet that has made no frame, or 0.
  ReceiptNumber take_unused_receipt() noexcept { return std::exchange(next_receipt_, 0); }
  void take(const WriteFrame& write, ByteView frame) {
    transport_.take(
        frame, {write.channel, write.reliability, write.packets, take_unused_receipt(), unreliable_lifetime});
  }
  void set_priority(SetPriority change) { transport_.set_priority(change.channel, change.priority); }
  void redirect(Redirect call, ByteView words) {
    transport_.redirect(std::string{text_of(words.first(call.url_size))},
                        std::string{text_of(words.subspan(call.url_size))});
  }

  /// On a loop it waits for work(), so that a tick's frames share datagrams.
  void flush() {
    flush_due_ = on_loop_;
    if (!on_loop_) transport_.flush();
  }
  [[nodiscard]] bool wants_work() const noexcept { return flush_due_ || intake_.work_requested(); }
  /// Intake::take_events() must follow.
  void work() {
    flush_due_ = false;
    intake_.begin_work();
    transport_.work();
  }

  [[nodiscard]] bool is_ready_to_close() { return transport_.is_ready_to_close(); }
  void prepare_to_close() { intake_.refuse_work(); }

 private:
  ActorTransport& transport_;
  Intake& intake_;
  ReceiptNumber last_receipt_ = 0;
  ReceiptNumber next_receipt_ = 0;
  bool on_loop_ = false;
  bool flush_due_ = false;
};

}  // namespace tickferry::detail
