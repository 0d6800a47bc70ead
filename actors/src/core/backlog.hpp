#pragma once
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "core/outlet_call.hpp"
#include "support/fifo.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

/// What waits for a transport that has refused a frame. Frames keep their order within a channel, and the
/// channels take turns. Any other call waits for all the frames before it, and only a Barrier holds up those
/// after it. The outlet's thread.
class Backlog {
 public:
  /// Makes the call. False if the transport refuses its frame.
  using Attempt = std::function<bool(OutletCall call, ByteView frame)>;

  explicit Backlog(Attempt attempt) : attempt_{std::move(attempt)} {}

  [[nodiscard]] bool empty() const noexcept { return frames_ == 0 && gates_.empty(); }

  void add(OutletCall call, ByteView frame, TimePoint now);
  /// That channel is not offered a frame again until clear_refusals().
  void note_refusal(std::uint8_t channel) { channels_[channel].refused = true; }
  void clear_refusals() noexcept;

  /// Drops the unreliable frames that are older than `lifetime`, and the oldest of a channel that has many.
  /// Returns how many packets they held.
  std::size_t drop_stale(TimePoint now, Duration lifetime);
  /// Makes every call that can be made.
  void advance();

 private:
  /// A command is finished when its own frames have gone, whatever waits on other channels.
  struct Unfinished {
    std::size_t entries = 0;
    std::optional<FinishCommand> finish{};
  };
  using Commands = std::list<Unfinished>;

  struct Entry {
    OutletCall call;
    std::uint64_t order;
    std::optional<Commands::iterator> command{};
    Buffer frame{};
    TimePoint since{};
  };
  struct Channel {
    Fifo<Entry> reliable;
    Fifo<Entry> unreliable;
    std::size_t unreliable_bytes = 0;
    bool refused = false;

    /// The queue that holds its oldest frame, or null.
    Fifo<Entry>* next() noexcept;
  };

  Commands::iterator join_command();
  void leave_command(const Entry& entry);
  void remove_front(Channel& channel, Fifo<Entry>& queue);
  bool offer_frame(Channel& channel);
  bool pass_gate();

  const Attempt attempt_;
  std::vector<Channel> channels_;
  Fifo<Entry> gates_;             // the calls that are not frames
  Fifo<std::uint64_t> barriers_;  // their orders
  Commands commands_;
  std::uint64_t last_order_ = 0;
  std::size_t frames_ = 0;
  std::size_t next_turn_ = 0;
};

}  // namespace tickferry::detail
