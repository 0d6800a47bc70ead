#pragma once
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "net/crowd.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// Whom a listener lets in, and the peers that have connected and wait to be opened. Any thread. An address
/// is a peer's, such as "203.0.113.7:5000".
class AcceptQueue {
 public:
  using Filter = std::function<bool(std::string_view address)>;
  static constexpr std::size_t usual_limit = 4095;

  /// `on_first` is called under no lock, each time that it stops being empty.
  explicit AcceptQueue(std::size_t limit, Filter admit = {}, std::function<void()> on_first = {})
      : limit_{limit}, admit_{std::move(admit)}, on_first_{std::move(on_first)} {}

  // For the transport. It asks the first three before it keeps anything for a peer, and counts a refusal.
  [[nodiscard]] bool is_accepting() const noexcept { return state_ == State::accepting; }
  /// There is room, or another machine has so many here that its oldest must give way.
  [[nodiscard]] bool has_room_for(std::string_view address) const;
  /// The host's filter. If that throws, it refuses.
  [[nodiscard]] bool admits(std::string_view address) const noexcept;
  void count_refusal() noexcept { ++refused_; }
  /// Once it has connected. False if it is refused after all. A transport that is refused or gives way is
  /// counted, abandoned and destroyed here. It may run the host's wake callback, so hold no lock.
  bool offer(std::unique_ptr<Transport> transport);

  // For a transport that has fewer places than this queue.
  [[nodiscard]] bool is_full() const;
  /// How many from that address's machine.
  [[nodiscard]] std::size_t waiting(std::string_view address) const;
  [[nodiscard]] bool can_give_way_to(std::string_view address) const;
  /// Takes out the one that must. Null if there is none.
  std::unique_ptr<Transport> give_way_to(std::string_view address);

  // For the listener.
  /// The oldest, or null.
  std::unique_ptr<Transport> take();
  /// Once one that was taken has met the limits of its runtime, or passed them.
  void count(bool accepted) noexcept { ++(accepted ? accepted_ : refused_); }
  void set_accepting(bool accepting);
  /// It accepts nobody ever again, and abandons those that wait.
  void close();
  [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_; }
  [[nodiscard]] std::uint64_t refused() const noexcept { return refused_; }

 private:
  enum class State : std::uint8_t { accepting, paused, closed };

  const std::size_t limit_;
  const Filter admit_;
  const std::function<void()> on_first_;
  mutable std::mutex mutex_;
  Crowd<std::unique_ptr<Transport>, std::string> waiting_;
  std::atomic<State> state_{State::accepting};  // changed under the lock
  std::atomic<std::uint64_t> accepted_{0};
  std::atomic<std::uint64_t> refused_{0};
};

}  // namespace tickferry::detail
