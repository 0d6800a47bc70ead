#pragma once
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/pipeline.hpp"
#include "loop/codec_thread.hpp"
#include "loop/command.hpp"
#include "loop/intake.hpp"
#include "loop/outlet.hpp"

namespace tickferry::detail {

class ConnectionTask;

/// Written by the driver's thread. Traffic is counted before the transport or the game can see it.
struct CodecCounters {
  Counter batch_bytes_out;
  Counter wire_bytes_out;
  Counter wire_bytes_in;
  Counter packets_in;
  Counter frames_discarded;
  Counter stale_packets;
  Counter goodbye_bytes;
  DepthCounter decoded;
  Counter nanoseconds;
  Counter mailbox_messages;
};

/// Runs a connection's pipeline on one thread at a time: its game thread, and from activation on its loop.
/// It gives the pipeline commands, frames and the time, and turns what comes of them into calls of the
/// transport, reports and counts. No call throws.
class Driver final : private Pipeline::Output, private BatchSink {
 public:
  /// Throws std::invalid_argument for a null peer.
  Driver(const CodecContext& context, std::unique_ptr<Transport> transport, CodecSetup setup,
         CodecThread& game_thread, ReportSink& game, CodecListener& listener);

  /// On a new thread, before anything else there.
  void run_on(CodecThread& thread) noexcept;
  /// Likewise, for good.
  void move_to_loop(CodecThread& loop, ReportSink& reports, ConnectionMailbox& mailbox);

  /// A batch or a mixed one. An empty batch sends nothing, and only takes its turn.
  void send(const Command& batch, TimePoint submitted = never);
  void send(SharedBatch& shared, SendOptions options, TimePoint submitted = never);
  void apply(Control& control);

  /// After the intake has announced something.
  void take_input();
  [[nodiscard]] bool wants_turn() const noexcept { return (frame_ || pipeline_.owes_hello()) && !stalled_; }
  /// Decodes one frame, or sends a client's hello. False if neither can be done now.
  bool take_turn();
  /// Only on a loop, and for an ActorTransport.
  [[nodiscard]] bool wants_work() const noexcept { return outlet.wants_work(); }
  /// Runs the transport's protocol, and takes the input that comes of it.
  void work();
  [[nodiscard]] bool shakes_hands() const noexcept { return seen_ == Pipeline::State::handshaking; }
  void add_footprints();

  // The game thread:
  /// For the report of a call that only this thread may make.
  void relay(OutletCall call, ByteView frame);
  /// After the report Ended, or once the runtime is gone.
  [[nodiscard]] const CloseReason& reason() const noexcept { return pipeline_.reason(); }
  /// Likewise.
  void release() noexcept;

  // Any thread:
  [[nodiscard]] bool secured() const noexcept { return secured_.load(std::memory_order_relaxed); }
  [[nodiscard]] CodecListener& listener() const noexcept { return listener_; }

  CodecCounters counters;

 private:
  class Work;
  enum class Trust : std::uint8_t {
    login,     // the host runs the handshake, and has each frame decoded only after the one before
    stranger,  // it is decoded a batch at a time, within small limits
    player,
  };

  void write(OutletCall call, ByteView frame) override;
  void deliver(const CheckedBatch& batch, const Frame& frame) override;
  [[nodiscard]] bool peer_gone() const override { return outlet.peer_gone(); }
  void write_batch(ByteView batch, SendOptions options, bool only_small, bool from_group) override;

  const Limits& limits();
  void follow(const Limits& limits) noexcept;
  void tell(Report::Event event, ByteView payload = {});
  template <class Write>
  void send_with(std::size_t bytes, std::uint8_t channel, bool notify, TimePoint submitted, Write write);
  void count_for(std::uint8_t channel, std::size_t bytes);
  void redirect(const Control& control);
  void drop_input() noexcept;
  void tell_verdicts();
  [[nodiscard]] bool is_stale(SendOptions options);
  [[nodiscard]] NamedLimit max_batch(const Frame& frame);
  [[nodiscard]] bool game_has_room();
  void next_frame(std::size_t freed);
  void end(const Control& control);
  void abort(const CloseReason& reason);
  void settle();
  void follow_outlet();
  void follow_peer_end();
  void follow_state();

  const CodecContext context_;
  CodecThread* thread_;
  ReportSink* reports_;
  CodecListener& listener_;
  TimePoint submitted_ = never;  // of the command in hand, on a loop
  FinishCommand finishing_{0};   // likewise: what it has written since its last change of channel
  std::uint32_t unwritten_ = 0;  // and its other bytes
  std::uint32_t limits_seen_ = 0;
  Pipeline::State seen_;  // the last that it has acted on
  Trust trust_;
  bool on_loop_ = false;
  bool stalled_ = false;  // until the game has caught up
  bool input_wanted_ = true;
  bool redirected_ = false;
  std::atomic<bool> secured_{false};
  std::optional<Frame> frame_;  // the next; the intake has any others
  std::unique_ptr<const Intake::End> peer_end_;
  QueueDepth delivered_seen_;  // a stale copy of the game thread's counter, refreshed only near the limit
  std::vector<ReportQueue*> fences_;
  Pipeline pipeline_;

 public:
  Outlet outlet;

  // The loop's, which finds them from a command or an arrival.
  alignas(cache_line_size) Footprint send_footprint;
  ConnectionTask* task = nullptr;
  std::uint32_t chain = 0;  // its first command, while a CommandGrouper is at work
  Footprint receive_footprint;

  alignas(cache_line_size) Intake intake;
};

}  // namespace tickferry::detail
