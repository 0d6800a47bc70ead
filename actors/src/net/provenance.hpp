#pragma once
#include <atomic>
#include <string>
#include <string_view>
#include <utility>

namespace tickferry::detail {

/// How a connection came, for observers. All those of one listener share one. Any thread.
class Provenance {
 public:
  /// `scheme` is a literal.
  explicit Provenance(std::string_view scheme) noexcept : transport_{scheme} {}

  /// Once. A listener with no name of its own gets one from its port, and by then a peer may have come.
  void set_listener(std::string name) noexcept {
    listener_ = std::move(name);
    named_.store(true, std::memory_order_release);
  }

  [[nodiscard]] std::string transport() const { return std::string{transport_}; }
  [[nodiscard]] std::string listener() const {
    return named_.load(std::memory_order_acquire) ? listener_ : std::string{};
  }

 private:
  const std::string_view transport_;
  std::string listener_;
  std::atomic<bool> named_{false};
};

}  // namespace tickferry::detail
