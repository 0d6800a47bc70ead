#pragma once
#include <algorithm>
#include <atomic>
#include <list>
#include <utility>

namespace tickferry::detail {

/// A value that a reload replaces. Any thread reads it with no lock, and may keep the reference, because
/// every version lives as long as this does. One thread at a time replaces it.
template <class T>
class Versioned {
 public:
  Versioned(T first) : first_{std::move(first)} {}  // NOLINT(google-explicit-constructor): for aggregates

  const T& operator*() const noexcept { return *current_.load(std::memory_order_acquire); }
  const T* operator->() const noexcept { return &**this; }

  /// The version that equals `value`, made if there is none. It is not yet in use.
  const T& keep(const T& value) {
    if (value == first_) return first_;
    const auto found = std::find(later_.begin(), later_.end(), value);
    return found != later_.end() ? *found : later_.emplace_back(value);
  }
  void use(const T& kept) noexcept { current_.store(&kept, std::memory_order_release); }

 private:
  std::atomic<const T*> current_{&first_};
  const T first_;
  std::list<T> later_;
};

}  // namespace tickferry::detail
