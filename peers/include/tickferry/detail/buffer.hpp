#pragma once
// Not API.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "tickferry/bytes.hpp"

namespace tickferry::detail {

/// Growable bytes that, unlike a vector's, are not zeroed: room that is never written costs no memory.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(ByteView bytes) { append(bytes); }
  Buffer(const Buffer& other) : Buffer{other.view()} {}
  Buffer(Buffer&& other) noexcept
      : data_{std::move(other.data_)},
        size_{std::exchange(other.size_, 0)},
        capacity_{std::exchange(other.capacity_, 0)} {}
  Buffer& operator=(Buffer other) noexcept {
    data_ = std::move(other.data_);
    size_ = other.size_;
    capacity_ = other.capacity_;
    return *this;
  }

  [[nodiscard]] std::uint8_t* data() const noexcept { return data_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] ByteView view() const noexcept { return {data_.get(), size_}; }

  void clear() noexcept { size_ = 0; }
  /// Within the capacity.
  void set_size(std::size_t size) noexcept { size_ = size; }

  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    std::unique_ptr<std::uint8_t[]> larger{new std::uint8_t[capacity]};
    if (size_ != 0) std::memcpy(larger.get(), data_.get(), size_);
    data_ = std::move(larger);
    capacity_ = capacity;
  }

  /// Returns the `count` new bytes.
  std::uint8_t* extend(std::size_t count) {
    if (count > capacity_ - size_) reserve(std::max(size_ + count, capacity_ * 2));
    return data_.get() + std::exchange(size_, size_ + count);
  }

  /// Discards the content, and returns `size` bytes.
  std::uint8_t* reset(std::size_t size) {
    size_ = 0;
    if (size > capacity_) *this = Buffer{};
    return extend(size);
  }

  void append(ByteView bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }

  /// Empties it, and frees it if one large use has grown it past `keep`.
  void clear_and_trim(std::size_t keep) noexcept {
    size_ = 0;
    if (capacity_ > keep) *this = Buffer{};
  }

 private:
  std::unique_ptr<std::uint8_t[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace tickferry::detail
