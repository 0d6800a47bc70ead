#pragma once
#include <array>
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

using Priorities = std::array<int, max_channels>;

/// What waits for a transport that has refused a frame or a close. Frames keep their order within a channel.
/// Channels of higher priority go first, and equal ones take turns. Any other call waits for all the frames
/// before it, and only a Barrier holds up those after it. The outlet's thread.
class Backlog {
 public:
  /// Makes the call. False if the transport refuses it.
  using Attempt = std::function<bool(OutletCall call, ByteView frame)>;

  explicit Backlog(Attempt attempt) : attempt_{std::move(attempt)} {}

  [[nodiscard]] bool empty() const noexcept { return frames_ == 0 && gates_.empty(); }

  void add(OutletCall call, ByteView frame, TimePoint now);
  /// The call has been added. It is not made again until clear_refusals(), nor is any that must follow it.
  void note_refusal(OutletCall call);
  void clear_refusals() noexcept;

  /// Drops the unreliable frames that are older than `lifetime`, and the oldest of a channel that has many.
  /// Returns how many packets they held.
  std::size_t drop_stale(TimePoint now, Duration lifetime);
  /// Makes every call that can be made. With no priorities, all are equal.
  void advance(const Priorities* priorities);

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
    std::uint64_t last_turn = 0;
    bool refused = false;

    /// The queue that holds its oldest frame, or null.
    Fifo<Entry>* next() noexcept;
  };

  Commands::iterator join_command();
  void leave_command(const Entry& entry);
  void remove_front(Channel& channel, Fifo<Entry>& queue);
  Channel* next_channel(const Priorities* priorities);
  void offer_frame(Channel& channel);
  bool pass_gate();

  const Attempt attempt_;
  std::vector<Channel> channels_;
  Fifo<Entry> gates_;             // the calls that are not frames
  Fifo<std::uint64_t> barriers_;  // their orders
  Commands commands_;
  std::uint64_t last_order_ = 0;
  std::size_t frames_ = 0;
  std::uint64_t turns_ = 0;
  bool gate_refused_ = false;
};

}  // namespace tickferry::detail
