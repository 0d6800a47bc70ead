#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "handoff/report.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::detail {

class Session;

/// All of a session that delivering a batch touches, in one cache line. Game thread; any thread may read
/// `delivered`.
struct alignas(cache_line_size) Receiver : Recipient {
  Connection handle;
  Session* session = nullptr;
  std::uint32_t drain = 0;
  std::uint32_t turns = 0;  // taken in that drain
  bool blocked = false;     // held, or dropping
  bool has_parked = false;

  /// Returns how many turns it has then had in this drain.
  std::uint32_t count_turn(std::uint32_t this_drain) noexcept {
    turns = drain == this_drain ? turns + 1 : 1;
    drain = this_drain;
    return turns;
  }
};

inline Receiver& receiver_of(const Report& report) noexcept { return static_cast<Receiver&>(*report.to); }

/// Keeps an endpoint's receivers side by side. Inside their sessions, each would cost a drain a page walk.
/// Game thread.
class ReceiverTable {
 public:
  Receiver& acquire(Session& session) {
    if (free_.empty()) {
      Block& block = *blocks_.emplace_back(std::make_unique<Block>());
      for (auto receiver = block.rbegin(); receiver != block.rend(); ++receiver) free_.push_back(&*receiver);
    }
    Receiver& receiver = *free_.back();
    free_.pop_back();
    receiver.session = &session;
    receiver.delivered.items.set(0);
    receiver.delivered.bytes.set(0);
    receiver.turns = 0;
    receiver.blocked = receiver.has_parked = false;
    return receiver;
  }

  void release(Receiver& receiver) { free_.push_back(&receiver); }

 private:
  using Block = std::array<Receiver, 128>;

  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Receiver*> free_;
};

}  // namespace tickferry::detail
