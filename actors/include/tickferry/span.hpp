#pragma once
/// @file
/// The guard of a tick or a span, with which a game marks its own work for the inspector.
#include <cstdint>
#include <utility>

namespace tickferry {

namespace detail {
class EndpointState;
/// Does nothing if it has ended already, or on another thread than the game's.
void end_span(EndpointState& endpoint, std::uint64_t id) noexcept;
}  // namespace detail

/// Ends a tick or a span with its scope. It must not outlive the Runtime. Game thread.
///
/// Spans nest, so one that is still open ends with the span, drain or tick around it. One that a task holds
/// ends when the task first has to wait.
class [[nodiscard]] ScopedSpan {
 public:
  ScopedSpan() = default;
  ScopedSpan(ScopedSpan&& other) noexcept
      : endpoint_{std::exchange(other.endpoint_, nullptr)}, id_{other.id_} {}
  ScopedSpan(const ScopedSpan&) = delete;
  /// Not assignable, since the new span would begin inside the old one and end with it.
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan() { end(); }

  /// Ends it before its scope does. It may be called again.
  void end() noexcept {
    if (endpoint_ != nullptr) detail::end_span(*std::exchange(endpoint_, nullptr), id_);
  }

  /// @private
  ScopedSpan(detail::EndpointState& endpoint, std::uint64_t id) noexcept : endpoint_{&endpoint}, id_{id} {}
  /// @private
  [[nodiscard]] std::uint64_t release() noexcept {
    endpoint_ = nullptr;
    return id_;
  }

 private:
  detail::EndpointState* endpoint_ = nullptr;
  std::uint64_t id_ = 0;
};

}  // namespace tickferry
