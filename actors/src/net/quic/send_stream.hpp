#pragma once
#include <algorithm>
#include <cstdint>
#include <list>

#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail::quic {

/// The bytes of one outgoing stream. They stay in their place until they are acknowledged, because ngtcp2
/// resends from there.
class SendStream {
 public:
  SendStream() = default;
  SendStream(const SendStream&) = delete;
  SendStream& operator=(const SendStream&) = delete;
  ~SendStream() = default;

  void append(ByteView head, ByteView body) {
    constexpr std::size_t least_chunk = 1000;
    const std::size_t size = head.size() + body.size();
    if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < size) {
      Buffer chunk;
      chunk.reserve(std::max(size, least_chunk));
      chunks_.push_back(std::move(chunk));
    }
    if (unsent() == 0) {
      next_ = std::prev(chunks_.end());
      next_offset_ = next_->size();
    }
    chunks_.back().append(head);
    chunks_.back().append(body);
    end_ += size;
  }

  /// The first of those that were never sent, if there are any.
  [[nodiscard]] ByteView next() const noexcept { return next_->view().subspan(next_offset_); }
  /// At most all of next().
  void note_sent(std::size_t count) noexcept {
    sent_ += count;
    next_offset_ += count;
    if (next_offset_ < next_->size() || unsent() == 0) return;
    ++next_;
    next_offset_ = 0;
  }
  void note_acknowledged(std::size_t count) noexcept {
    acknowledged_ += count;
    while (!chunks_.empty() && first_ + chunks_.front().size() <= acknowledged_) {
      first_ += chunks_.front().size();
      chunks_.pop_front();
    }
  }

  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
  [[nodiscard]] std::uint64_t acknowledged() const noexcept { return acknowledged_; }
  [[nodiscard]] std::size_t unsent() const noexcept { return end_ - sent_; }
  [[nodiscard]] std::size_t unacknowledged() const noexcept { return end_ - acknowledged_; }

 private:
  std::list<Buffer> chunks_;
  std::list<Buffer>::iterator next_;
  std::size_t next_offset_ = 0;
  // Places in the stream.
  std::uint64_t first_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace tickferry::detail::quic
