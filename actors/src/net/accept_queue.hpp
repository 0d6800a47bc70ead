#pragma once
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "net/crowd.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// The peers that have connected, and wait to be opened. Any thread. An address is a peer's, such as
/// "203.0.113.7:5000".
class AcceptQueue {
 public:
  explicit AcceptQueue(std::size_t limit) noexcept : limit_{limit} {}

  /// The oldest, or null.
  std::unique_ptr<Transport> take();
  /// The caller has seen to it that there is room.
  void add(std::unique_ptr<Transport> transport);

  [[nodiscard]] bool is_full() const;
  /// How many from that address's machine.
  [[nodiscard]] std::size_t waiting(std::string_view address) const;
  /// Whether another machine has so many that its oldest must give way.
  [[nodiscard]] bool can_give_way_to(std::string_view address) const;
  /// Takes that one out. Null if there is none.
  std::unique_ptr<Transport> give_way_to(std::string_view address);

 private:
  const std::size_t limit_;
  mutable std::mutex mutex_;
  Crowd<std::unique_ptr<Transport>, std::string> waiting_;
};

}  // namespace tickferry::detail
