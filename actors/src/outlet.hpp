#pragma once
#include <atomic>
#include <memory>
#include <optional>

#include "counters.hpp"
#include "fifo.hpp"
#include "report.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

struct Link;

/// Gives finished frames to the transport, and keeps in order whatever it refuses. It belongs to the codec's
/// thread if a worker may send on the transport, and otherwise to the game thread. No call throws.
class Outlet {
 public:
  Outlet(Link& link, std::unique_ptr<Transport> transport, Reports& reports)
      : link_{link}, transport_{std::move(transport)}, reports_{&reports} {}

  void report_to(Reports& reports) noexcept { reports_ = &reports; }

  /// Takes a report of the kinds write, mark, close, retry or resume.
  void perform(const Report& call, ByteView frame);
  /// Closes the transport now.
  void abort();

  [[nodiscard]] bool lingering() const noexcept { return lingering_; }
  /// Any thread.
  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_acquire); }
  /// What the transport threw, if that is why it closed.
  [[nodiscard]] const std::optional<CloseReason>& failure() const noexcept { return failure_; }
  /// Any thread: the commands whose bytes the transport has taken.
  [[nodiscard]] Load completed() const noexcept { return completed_.get(); }

  /// For the game thread's start() and receive().
  [[nodiscard]] Transport& transport() const noexcept { return *transport_; }
  void destroy_transport() noexcept { transport_.reset(); }

 private:
  struct Waiting {
    Report call;
    Buffer frame;
  };

  bool attempt(const Report& call, ByteView frame);
  void retry();

  Link& link_;
  std::unique_ptr<Transport> transport_;
  Reports* reports_;
  LoadCounter completed_;
  Fifo<Waiting> waiting_;
  bool unflushed_ = false;
  bool lingering_ = false;
  std::atomic<bool> closed_{false};
  std::optional<CloseReason> failure_;
};

}  // namespace tickferry::detail
