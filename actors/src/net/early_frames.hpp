#pragma once
#include <fmt/core.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tickferry/bytes.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

/// The limits on what a host keeps for transports that are not yet opened, and how much that is. Any thread.
struct EarlyBudget {
  template <class Options>
  EarlyBudget(const char* options_name, const Options& given)
      : options{options_name},
        frames{given.early_frames},
        bytes{given.early_bytes},
        total_bytes{given.total_waiting_bytes},
        share{given.total_waiting_bytes / given.max_connections} {}

  const char* const options;  // what messages put before a setting, such as "EnetOptions::"
  const std::size_t frames;
  const std::size_t bytes;
  const std::size_t total_bytes;
  const std::size_t share;  // what one may keep whatever the others do
  std::atomic<std::size_t> held{0};
};

/// What one peer has sent before its transport was opened. One thread at a time.
class EarlyFrames {
 public:
  struct Frame {
    Bytes bytes;
    SendOptions sent;
  };

  explicit EarlyFrames(std::shared_ptr<EarlyBudget> budget) : budget_{std::move(budget)} {}
  EarlyFrames(const EarlyFrames&) = delete;
  EarlyFrames& operator=(const EarlyFrames&) = delete;
  ~EarlyFrames() { budget_->held -= bytes_; }

  [[nodiscard]] bool empty() const noexcept { return frames_.empty(); }

  /// Returns the failure to end with, if the frame does not fit.
  [[nodiscard]] std::optional<std::string> add(ByteView frame, SendOptions sent) {
    EarlyBudget& budget = *budget_;
    const std::size_t bytes = bytes_ + frame.size();
    if (frames_.size() == budget.frames || bytes > budget.bytes) {
      return fmt::format(
          "before it was opened, the peer sent more than {}early_frames = {} or early_bytes = {}",
          budget.options, budget.frames, budget.bytes);
    }
    if (bytes > budget.share && budget.held + frame.size() > budget.total_bytes) {
      return fmt::format("before they were opened, the peers sent more than {}total_waiting_bytes = {}",
                         budget.options, budget.total_bytes);
    }
    frames_.push_back({{frame.begin(), frame.end()}, sent});
    budget.held += frame.size();
    bytes_ = bytes;
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Frame> take() noexcept {
    budget_->held -= std::exchange(bytes_, 0);
    return std::exchange(frames_, {});
  }

 private:
  const std::shared_ptr<EarlyBudget> budget_;
  std::vector<Frame> frames_;
  std::size_t bytes_ = 0;
};

}  // namespace tickferry::detail
