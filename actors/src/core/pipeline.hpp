#pragma once
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/outlet_call.hpp"
#include "core/rate_limiter.hpp"
#include "tickferry/detail/codec.hpp"
#include "tickferry/detail/handshake.hpp"

namespace tickferry::detail {

struct Frame {
  Buffer bytes;
  TimePoint arrival{};
  TimePoint earliest{};  // it may have been waiting for the server since then
  std::uint8_t channel = 0;
};

/// How a connection's codec begins.
struct CodecSetup {
  ChainOptions chain;
  std::optional<HandshakeKey> key{};                // if it is secure
  std::optional<CompressionOptions> compression{};  // if it needs no switch and no activate() of the host's
  SeenHellos* seen_salts = nullptr;
};

/// One connection's logic: its handshake, codec and rates, and how it ends. It is given batches, frames and
/// the time, and has no thread, lock, clock or socket. No call throws: a fault changes its state.
class Pipeline final : private Transport {
 public:
  /// It only goes forward, and may leave any out.
  enum class State : std::uint8_t {
    handshaking,  // what is sent waits for the secure handshake, and so may a close
    open,
    closing,   // the transport has been told to close, after the frames before that
    draining,  // the transport is given up, and frames that had come are still decoded
    ended,
  };

  class Output {
   public:
    virtual ~Output() = default;
    virtual void write(OutletCall call, ByteView frame) = 0;
    /// The batch has packets, and is valid during the call.
    virtual void deliver(const CheckedBatch& batch, const Frame& frame) = 0;
    [[nodiscard]] virtual bool peer_gone() const = 0;
  };

  /// Throws std::invalid_argument for a null peer.
  Pipeline(Output& output, CodecSetup setup, Workspace& workspace, const Limits& limits, TimePoint now);

  [[nodiscard]] State state() const noexcept { return state_; }
  /// Whether it has been told to end, and so sends no more.
  [[nodiscard]] bool is_ending() const noexcept {
    return state_ >= State::closing || (handshake_ && handshake_->close);
  }
  /// The first cause, once it is ending.
  [[nodiscard]] const CloseReason& reason() const noexcept { return reason_; }
  /// Null once it has ended.
  [[nodiscard]] Codec* codec() noexcept { return codec_ ? &*codec_ : nullptr; }
  [[nodiscard]] bool owes_hello() const noexcept { return handshake_ && handshake_->hello_due; }
  /// Whether a batch of one packet is sure to become one frame, at once.
  [[nodiscard]] bool has_frame_per_packet() const noexcept { return frame_per_packet_; }
  [[nodiscard]] std::size_t goodbye_bytes() const noexcept { return goodbye_bytes_; }

  // These take effect in the order of their calls.
  void send(ByteView batch, SendOptions options, bool only_small);
  /// Passes the call on behind the batches so far.
  void follow_with(OutletCall call, ByteView payload = {});
  void enable_compression(const CompressionOptions& options, Direction direction);
  void enable_encryption(Cipher cipher, const Key& key, Direction direction);
  /// No key will come any more, and from here on frames may pass one another.
  void activate();
  /// A second call cuts a linger short.
  void begin_close(const CloseReason& reason, bool linger);

  void send_hello();
  void take_frame(const Frame& frame, NamedLimit max_batch);
  void follow(const Limits& limits) noexcept;
  /// For a transport that wants its frames no larger. It takes effect with the next follow().
  void cap_cuts(std::uint16_t unreliable, std::size_t reliable) noexcept;
  void set_rates(const RateLimits& rates, TimePoint now) { rates_.set(rates, now); }

  /// Gives up the transport. An earlier close keeps its reason, unless this one is a fault.
  void abort(const CloseReason& reason);
  /// Ends it, with no further frame. It is `shutdown` if it had no other reason.
  void finish() noexcept;

 private:
  struct Handshake {
    /// A batch, a call that follows one, or a switch.
    struct Waiting {
      std::variant<SendOptions, OutletCall, CompressionOptions> what;
      Buffer batch{};  // or the call's payload
    };

    bool hello_due = false;
    std::vector<Waiting> waiting{};
    std::optional<OutletCall> close{};  // it follows them
  };

  // The codec's view of the transport. It never refuses: the output keeps what the real one does.
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override;

  template <class Step>
  void guarded(Step step);
  [[nodiscard]] bool takes_switch(Direction direction) const noexcept;
  void decode(Codec& codec, const Frame& frame);
  void end_handshake();
  void hang_up(OutletCall close);
  void say_goodbye();

  Output& output_;
  State state_;
  bool frame_per_packet_;
  std::uint16_t goodbye_bytes_ = 0;
  std::uint16_t unreliable_cap_ = 0;      // 0: none
  std::unique_ptr<Handshake> handshake_;  // while it is handshaking
  InboundRates rates_;
  std::optional<Codec> codec_;
  CloseReason reason_{Cause::shutdown};
};

/// Call inside a catch block. A Fault names its own cause.
CloseReason reason_of_current_exception(Cause otherwise);

}  // namespace tickferry::detail
