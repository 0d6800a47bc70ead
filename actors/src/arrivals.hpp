#pragma once
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// What a network transport tells its inlet, in order: the frames that came before start(), later frames,
/// and the ending. Its owner's lock guards it.
class Arrivals {
 public:
  Arrivals(std::size_t max_early_frames, std::size_t max_early_bytes)
      : max_early_frames_{max_early_frames}, max_early_bytes_{max_early_bytes} {}

  void start(const std::shared_ptr<Inlet>& inlet) {
    inlet_ = inlet;
    for (const Bytes& frame : std::exchange(early_, {})) inlet_->feed(frame);
    if (ended()) report_end();
  }

  /// False if the frame does not fit among the early ones.
  [[nodiscard]] bool deliver(ByteView frame) {
    if (ended()) return true;
    if (inlet_) {
      inlet_->feed(frame);
      return true;
    }
    early_bytes_ += frame.size();
    if (early_.size() == max_early_frames_ || early_bytes_ > max_early_bytes_) return false;
    early_.emplace_back(frame.begin(), frame.end());
    return true;
  }

  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure) {
    if (ended()) return;
    ending_ = std::move(failure);
    if (inlet_) report_end();
  }

  [[nodiscard]] bool ended() const noexcept { return ending_.has_value(); }
  /// Null before start() and after take_inlet().
  [[nodiscard]] Inlet* inlet() const noexcept { return inlet_.get(); }
  [[nodiscard]] std::shared_ptr<Inlet> take_inlet() noexcept { return std::move(inlet_); }

 private:
  void report_end() {
    if (ending_ && !ending_->empty()) {
      inlet_->failed(*ending_);
    } else {
      inlet_->closed();
    }
    inlet_->set_backlog(0);  // after the ending, so that lost frames do not pass for delivered ones
  }

  const std::size_t max_early_frames_;
  const std::size_t max_early_bytes_;
  std::shared_ptr<Inlet> inlet_;
  std::vector<Bytes> early_;
  std::size_t early_bytes_ = 0;
  std::optional<std::string> ending_;
};

}  // namespace tickferry::detail
