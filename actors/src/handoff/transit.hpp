#pragma once
#include <functional>
#include <mutex>
#include <utility>

#include "handoff/report.hpp"

namespace tickferry::detail {

/// Carries a connection's reports, in order, while it moves between endpoints. Some are then still on their
/// way to the endpoint that it left, whose queue diverts them here; the codec's later ones come straight
/// here, and wait for those. So no game thread needs another to drain.
class Transit final : public ReportSink {
 public:
  /// `notify` has the connection's game thread call take(). It runs under no lock.
  explicit Transit(std::function<void()> notify) : notify_{std::move(notify)} {}

  // The codec's thread.
  /// Before it reports Departed.
  void await_diverted() {
    const std::lock_guard lock{mutex_};
    awaiting_ = true;
  }
  void report(const Report& report, ByteView payload) override {
    std::unique_lock lock{mutex_};
    const bool first = !awaiting_ && ready_.empty();
    append_report(awaiting_ ? later_ : ready_, report, payload);
    lock.unlock();
    if (first) notify_();
  }

  /// Any thread: all that were diverted, up to Departed.
  void add_diverted(ByteView stream) {
    std::unique_lock lock{mutex_};
    ready_.append(stream);
    ready_.append(std::exchange(later_, {}).view());
    awaiting_ = false;
    lock.unlock();
    notify_();
  }

  /// The game thread.
  Buffer take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(ready_, {});
  }

 private:
  const std::function<void()> notify_;
  std::mutex mutex_;
  Buffer ready_;
  Buffer later_;
  bool awaiting_ = false;
};

}  // namespace tickferry::detail
