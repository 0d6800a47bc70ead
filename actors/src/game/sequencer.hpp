#pragma once
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <utility>

#include "support/fifo.hpp"
#include "tickferry/detail/open_batch.hpp"

namespace tickferry::detail {

/// Keeps an endpoint's outbound calls in call order when one is made inside another, as a send hook or a
/// transport on the game thread may do: the inner one waits until the outer one is done. Game thread.
class Sequencer {
 public:
  /// The caller has seen that it is not busy, or has itself made it so.
  struct Outermost {};

  /// Held during a call. When the outermost one ends, the calls that were put off run.
  class Turn {
   public:
    explicit Turn(Sequencer& sequencer) noexcept
        : sequencer_{sequencer}, outermost_{!std::exchange(sequencer.busy_, true)} {}
    Turn(Sequencer& sequencer, Outermost /*known*/) noexcept : sequencer_{sequencer}, outermost_{true} {
      sequencer.busy_ = true;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    [[gnu::always_inline]] ~Turn() {
      if (!outermost_) return;
      if (sequencer_.has_waiting()) [[unlikely]]
        sequencer_.run_waiting();
      sequencer_.busy_ = false;
    }

   private:
    Sequencer& sequencer_;
    bool outermost_;
  };

  /// `gate` is where Connection::send() looks, and takes a turn of its own.
  explicit Sequencer(SendGate& gate) noexcept : busy_{gate.busy}, has_waiting_{gate.has_waiting} {}

  [[nodiscard]] bool busy() const noexcept { return busy_; }
  [[nodiscard]] bool has_waiting() const noexcept { return has_waiting_; }

  /// `call` must own what it uses, and not throw.
  template <class Call>
  void run(Call call) {
    if (busy_) {
      waiting_.push({std::move(call), depth_ + 1});
      has_waiting_ = true;
      return;
    }
    const Turn turn{*this};
    call();
  }

  /// Before putting a send off: a hook that sends for every packet, its own included, would never end.
  void check_depth() const {
    if (depth_ >= max_depth || (depth_ != 0 && waiting_.size() >= max_waiting))
      throw std::logic_error{"a send hook keeps sending in answer to its own packets"};
  }

 private:
  static constexpr std::size_t max_depth = 8;
  static constexpr std::size_t max_waiting = 65536;  // a hook that broadcasts grows wide before it is deep

  struct Waiting {
    std::function<void()> call;
    std::size_t depth;
  };

  // Out of line, so that a turn with nothing put off is a few instructions in its caller.
  [[gnu::noinline]] void run_waiting() {
    while (has_waiting_) {
      const Waiting next = waiting_.pop();
      has_waiting_ = !waiting_.empty();
      depth_ = next.depth;
      next.call();
    }
    depth_ = 0;
  }

  bool& busy_;
  bool& has_waiting_;
  std::size_t depth_ = 0;
  Fifo<Waiting> waiting_;
};

}  // namespace tickferry::detail
