#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "net/actor_transport.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {

/// A connection's tracked packets, from their sending until the game has their verdicts. Game thread.
class Receipts {
 public:
  struct Due {
    std::uint64_t tag;
    bool arrived;
  };

  /// The packet has the next number, by which its outlet knows it too.
  void await(std::uint64_t tag) { awaited_.push_back({++last_, tag}); }
  /// For a packet that has no number, since no transport will tell of it.
  void give_up(std::uint64_t tag) { due_.push({tag, false}); }
  /// A number that is unknown, or has had its verdict, is ignored.
  void settle(ReceiptNumber number, bool arrived);
  void give_up_all();

  [[nodiscard]] std::size_t outstanding() const noexcept { return awaited_.size() - settled_ + due_.size(); }
  [[nodiscard]] bool has_due() const noexcept { return !due_.empty(); }
  Due take_due() { return due_.pop(); }

 private:
  struct Awaited {
    ReceiptNumber number;
    std::uint64_t tag;
    bool settled = false;
  };

  std::vector<Awaited> awaited_;  // by number
  std::size_t settled_ = 0;       // of those
  ReceiptNumber last_ = 0;
  Fifo<Due> due_;
};

}  // namespace tickferry::detail
