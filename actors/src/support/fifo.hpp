#pragma once
#include <cstddef>
#include <utility>
#include <vector>

namespace tickferry::detail {

/// A queue that, unlike std::deque, holds no memory until it is used. A connection has several.
template <class T>
class Fifo {
 public:
  [[nodiscard]] bool empty() const noexcept { return head_ == items_.size(); }
  [[nodiscard]] std::size_t size() const noexcept { return items_.size() - head_; }
  [[nodiscard]] T& front() noexcept { return items_[head_]; }
  [[nodiscard]] const T& front() const noexcept { return items_[head_]; }

  [[nodiscard]] const void* storage() const noexcept { return items_.data(); }

  void push(T item) { items_.push_back(std::move(item)); }

  T pop() {
    T item = std::move(items_[head_++]);
    if (head_ * 2 >= items_.size()) {
      items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_));
      head_ = 0;
    }
    return item;
  }

  /// Also frees the memory.
  void reset() noexcept { *this = Fifo{}; }

 private:
  std::vector<T> items_;
  std::size_t head_ = 0;
};

}  // namespace tickferry::detail
