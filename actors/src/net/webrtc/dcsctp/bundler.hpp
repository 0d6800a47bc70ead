#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "net/webrtc/dcsctp/chunks.hpp"

namespace tickferry::detail::sctp {

/// CRC-32C.
std::uint32_t checksum(const std::uint8_t* bytes, std::size_t size);

/// dcSCTP makes a packet for each message, at once. This joins those of a tick. One thread at a time.
class Bundler {
 public:
  void add(ByteView packet);
  std::vector<Bytes> take();
  /// The share of the recent chunks of data that were resends.
  [[nodiscard]] double loss() const noexcept { return resent_ / std::max(sent_, 1.0); }

 private:
  void count(std::uint32_t tsn) noexcept;
  void seal();

  std::vector<Bytes> packets_;
  bool is_open_ = false;  // data may follow in the last packet
  bool has_grown_ = false;
  std::optional<std::uint32_t> highest_;
  double sent_ = 0;
  double resent_ = 0;
};

}  // namespace tickferry::detail::sctp
