#pragma once
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "net/actor_transport.hpp"
#include "net/quic/send_stream.hpp"
#include "net/quic/wire.hpp"
#include "net/working_set.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail::quic {

/// All that a connection has to send, and which of it goes next. Its connection's thread.
class Sender {
 public:
  struct Unreliable {
    Buffer bytes;
    ActorTransport::Sending how;
    TimePoint since;
    std::uint64_t number = 0;    // once it has begun to leave
    std::size_t piece_size = 0;  // likewise, if it is in pieces
    std::size_t pieces_sent = 0;
  };
  /// A channel, or the control stream.
  struct Lane {
    explicit Lane(std::uint8_t its_number) : number{its_number} {}

    [[nodiscard]] std::size_t unsent() const noexcept { return stream.unsent() + unreliable_bytes; }

    const std::uint8_t number;
    int priority = 0;
    std::int64_t stream_id = -1;  // until it is opened
    bool blocked = false;         // by the peer's flow control
    std::uint64_t last_turn = 0;
    SendStream stream;
    Fifo<std::pair<std::uint64_t, ReceiptNumber>> receipts;  // by where each one's frame ends in the stream
    Fifo<Unreliable> unreliable;
    std::size_t unreliable_bytes = 0;
    std::size_t unsent_reported = 0;  // for its owner
  };
  /// Valid until the next call that is not const.
  struct Datagram {
    ByteView header;
    ByteView body;
    std::uint64_t id;  // for note_lost(), or 0 if the frame is not tracked
  };
  struct Verdict {
    ReceiptNumber number;
    bool arrived;
  };

  void add(ByteView frame, const ActorTransport::Sending& how, TimePoint now);
  void add_message(Message kind, ByteView body);
  /// That message follows once all the frames have arrived.
  void add_last_message(Message kind, ByteView body) { last_message_.emplace(kind, body); }
  void add_receipts(std::span<const std::uint64_t> numbers);
  void set_priority(std::uint8_t channel, int priority) { lane(channel).priority = priority; }

  /// Nothing goes stale before this. `room` is the most in one datagram, or 0 if the peer takes none.
  void begin(std::size_t room, TimePoint now);
  /// Drops what has gone stale, gives up on receipts that are overdue, and lets blocked streams try again.
  void tidy(TimePoint now);
  [[nodiscard]] TimePoint deadline() const noexcept;

  [[nodiscard]] std::optional<Datagram> next_datagram();
  /// A receipt is waited for until `patience`.
  void note_datagram_sent(TimePoint patience);
  /// Null if no stream can send.
  [[nodiscard]] Lane* next_stream() noexcept;
  void note_stream_sent(Lane& from, std::size_t count) noexcept;

  void note_acknowledged(Lane& from, std::size_t count);
  void note_lost(std::uint64_t id) { judge(id, false); }
  void note_receipt(std::uint64_t number) { judge(number, true); }
  /// Drops everything, once ngtcp2 has let go of it.
  void give_up();

  /// What the peer may still lack, of the frames and the last message.
  [[nodiscard]] std::size_t backlog() const noexcept;
  [[nodiscard]] std::size_t unsent() const noexcept;
  /// As unsent(), less the pieces that have left of frames that have begun to.
  [[nodiscard]] std::size_t unwritten() const noexcept;
  [[nodiscard]] bool is_done() const noexcept;
  [[nodiscard]] std::list<Lane>& lanes() noexcept { return lanes_; }
  void add_to(WorkingSet& set) const noexcept;

  // For its owner to take.
  std::vector<Verdict> verdicts;
  std::size_t stale_packets = 0;
  bool lost_frames = false;  // reliable ones, to give_up()

 private:
  struct Awaited {
    ReceiptNumber receipt;
    TimePoint until;
  };

  Lane& lane(std::uint8_t number);
  void add_reliable(Lane& to, ByteView frame, ReceiptNumber receipt);
  void drop_stale(Lane& from, TimePoint now);
  void judge(std::uint64_t number, bool arrived);

  std::list<Lane> lanes_;
  std::optional<std::size_t> room_;
  TimePoint began_{};
  std::uint64_t turn_ = 0;
  std::uint64_t last_number_ = 0;
  Lane* leaving_ = nullptr;  // that of next_datagram()
  Buffer header_;
  std::map<std::uint64_t, Awaited> awaited_;  // by the frame's number
  std::optional<std::pair<Message, Buffer>> last_message_;
  std::uint64_t last_message_end_ = 0;
};

}  // namespace tickferry::detail::quic
