#pragma once
#include <memory>

#include "codec/codec_thread.hpp"
#include "codec/intake.hpp"
#include "codec/outlet.hpp"
#include "codec/rate_limiter.hpp"
#include "handoff/command.hpp"
#include "tickferry/chain.hpp"

namespace tickferry::detail {

/// Written by the codec's thread.
struct CodecCounters {
  Counter batch_bytes_out;
  Counter wire_bytes_out;
  Counter wire_bytes_in;
  Counter packets_in;
  DepthCounter decoded;
  Counter nanoseconds;
  Counter mailbox_messages;
};

/// A connection's codec, and the decision how the connection ends. It belongs to the game thread until it
/// is moved to a loop, and has no lock: whoever has it makes one call at a time. No call throws.
class Pipeline final : private Transport {
 public:
  /// The intake and the outlet may be constructed later. Throws std::invalid_argument for a null peer.
  Pipeline(const CodecContext& context, ChainOptions options, Intake& intake, Outlet& outlet,
           CodecThread& game_thread, ReportSink& reports);
  ~Pipeline() override;

  /// On the loop, before anything else there.
  void move_to(CodecThread& loop, ReportSink& reports, ConnectionMailbox& mailbox);

  void execute(const Command& command, CommandList& list);
  /// A batch or a mixed one. An empty batch sends nothing, and only takes its turn.
  void send(const Command& batch);
  void send(SharedBatch& shared, SendOptions options);
  void apply(Control& control);

  void add_send_footprint(Footprint& footprint) const noexcept;
  void add_receive_footprint(Footprint& footprint) const;

  void take_transport_events();
  /// Decodes one frame. False if none can be decoded now.
  bool decode();
  [[nodiscard]] bool has_frames() const noexcept { return !frames_.empty(); }
  /// Whether a loop should give it another turn without waiting for a message.
  [[nodiscard]] bool wants_turn() const noexcept { return has_frames() && !stalled_; }

  /// When the runtime is gone, or after the report Ended.
  void destroy_chain() noexcept { chain_.reset(); }
  /// When the runtime goes before it has ended.
  void abandon() noexcept {
    if (!ended_) reason_ = {Cause::shutdown};
  }
  /// The game thread may read it after the report Ended.
  [[nodiscard]] const CloseReason& reason() const noexcept { return reason_; }

  CodecCounters counters;

 private:
  class Work;

  // The chain's view of the transport. It never refuses: the outlet keeps what the real one does.
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability reliability) override;

  template <class Write>
  void send_with(std::size_t bytes, bool notify, Write write);
  void to_outlet(OutletCall call, ByteView frame = {});
  void tell(Report::Event event, ByteView payload = {});
  [[nodiscard]] QueueDepth decoded_limit() const noexcept;
  bool game_has_room();
  void decode_batches(const Frame& frame, std::size_t joined_size);
  void switch_codec(Control& control);
  void begin_close(const Control& control);
  void abort(const CloseReason& reason);
  void decode_before_ending();
  void settle();
  void end(CloseReason reason);

  const CodecContext context_;
  Intake& intake_;
  Outlet& outlet_;
  CodecThread* thread_;
  ReportSink* reports_;
  std::unique_ptr<Chain> chain_;
  bool offloaded_ = false;
  bool relays_ = false;  // the outlet stayed on the game thread
  bool activated_ = false;
  bool stalled_ = false;
  bool closing_ = false;
  bool outlet_gone_ = false;
  bool ended_ = false;
  std::uint32_t fences_ = 0;
  Fifo<Frame> frames_;
  std::uint64_t frames_decoded_ = 0;
  QueueDepth delivered_seen_;  // a stale copy of the game thread's counter, refreshed only near the limit
  InboundRates rates_;
  std::unique_ptr<const Intake::End> remote_end_;
  CloseReason reason_;
};

}  // namespace tickferry::detail
