#pragma once
#include <memory>

#include "game/receive/receiver.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {

/// A session's record on the way in: the batches that could not go straight to the handler, and whether the
/// game takes any. Game thread.
class ReceiveQueue {
 public:
  ReceiveQueue(Session& session, TimePoint opened) : session_{session}, polled_at_{opened} {}

  // The calls of Connection.
  Received receive();
  void hold(bool held);
  /// Discards what is here and whatever comes later.
  void drop();
  [[nodiscard]] bool dropping() const noexcept { return dropping_; }
  [[nodiscard]] bool held() const noexcept;

  /// Keeps what is left of a batch for a later turn. It is copied, unless it lies in `storage`.
  void park(Batch batch, Buffer storage = {});
  /// The driver waits to be told that the parked batches are gone.
  void note_stall();

  // Reading.
  [[nodiscard]] bool has_packet() const noexcept;
  /// Whether a drain has anyone to give its packets to.
  [[nodiscard]] bool has_reader() const noexcept;
  /// Only if it has a packet.
  Batch& batch();
  /// Whether its driver is on this thread, and a drain should have it decode.
  [[nodiscard]] bool decodes_in_turn() const noexcept;
  void decode();
  /// No packet is in hand.
  void after_reading();
  /// If the game has had a stranger's packet, and does not hold its input.
  void accept_if_taken();

  /// For a driver that is on this thread.
  void take_input();
  /// Empties a polled transport. True if it had any frame.
  bool poll(TimePoint now);

  /// Input has been held or resumed, or has come to its end.
  void watch_held_input();
  [[nodiscard]] TimePoint deadline() const noexcept { return std::min(held_until_, retry_at_); }
  void on_deadline(TimePoint now);

  /// For a move: its memory, which the host may still be reading, or null.
  std::shared_ptr<const void> give_up_packet_in_hand();
  void release() noexcept;

 private:
  struct Parked {
    Batch batch;
    Buffer storage;
  };

  [[nodiscard]] bool empty() const noexcept { return reading_.batch.unread.empty() && parked_.empty(); }
  [[nodiscard]] bool can_decode() const noexcept;
  void recycle(Parked& parked);
  void limit_held_handshake();

  Session& session_;
  bool dropping_ = false;
  bool resume_due_ = false;
  Fifo<Parked> parked_;
  Parked reading_;
  std::unique_ptr<PacketEvent> pulled_;  // keeps a hook's replacement alive for receive()
  TimePoint polled_at_;
  TimePoint held_until_ = never;  // when the packets that keep a close event waiting are dropped
  TimePoint retry_at_ = never;    // when there may be room among the runtime's decoded batches
};

}  // namespace tickferry::detail
