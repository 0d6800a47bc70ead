#pragma once
#include <chrono>
#include <deque>
#include <map>

#include "net/raknet/datagram.hpp"

namespace tickferry::detail::raknet {

/// Stands before RakNet's reliability layer for one peer. That layer allocates, indexes and loops as each
/// header says, so this follows its receiving state, and lets through only what is safe and within limits.
/// The layer must get every datagram that passes, and no other. One thread at a time.
class Guard {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// `owner` is what messages put before the name of that limit.
  explicit Guard(std::size_t max_frame, const char* owner = "RakNetOptions::")
      : max_frame_{max_frame}, owner_{owner} {}

  /// False: drop it, and an honest peer sends it again. Throws a Fault if the peer must go.
  [[nodiscard]] bool passes(const Datagram& datagram, Time now);

  /// About how many bytes RakNet holds because of what has passed.
  [[nodiscard]] std::size_t held() const noexcept;

 private:
  struct Split {
    MessageHeader::Place place;
    std::vector<bool> arrived;
    std::size_t pieces = 0;
    std::size_t size = 0;
  };
  /// What waits for one ordered message and for those before it.
  struct Turn {
    std::size_t messages = 0;
    std::size_t size = 0;
    bool taken = false;
  };
  struct Line {
    std::uint32_t next = 0;
    std::uint32_t waiting_from = 0;  // `next`, when the line was last empty
    std::map<std::uint32_t, Turn> turns;
    std::size_t messages = 0;
    std::size_t most_messages = 0;
  };

  void require_within(bool holds, const char* what) const;
  [[nodiscard]] bool spend(std::size_t steps, Time now);
  [[nodiscard]] bool take(const Messages& messages);
  [[nodiscard]] bool is_new(std::uint32_t number);
  void join(const MessageHeader& header, const MessageHeader::Piece& piece);
  void put_in_line(const MessageHeader::Place& place, std::size_t size);
  [[nodiscard]] std::size_t most_waiting() const noexcept;

  const std::size_t max_frame_;
  const char* const owner_;
  std::uint32_t next_datagram_ = 0;
  std::uint32_t first_missing_ = 0;  // of the reliable messages
  std::deque<bool> arrived_;         // from that one on
  std::map<std::uint16_t, Split> splits_;
  std::size_t announced_pieces_ = 0;
  std::map<std::uint8_t, Line> lines_;  // by ordering channel
  std::size_t waiting_bytes_ = 0;
  std::size_t table_bytes_ = 0;  // RakNet's tables do not shrink
  Time second_ends_;
  std::size_t steps_ = 0;  // in this second
  std::size_t most_steps_ = 0;
};

}  // namespace tickferry::detail::raknet
