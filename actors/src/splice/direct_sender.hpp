#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "loop/guest_codecs.hpp"
#include "tickferry/detail/codec.hpp"
#include "tickferry/detail/splice_link.hpp"

namespace tickferry::detail {

class EndpointState;

/// Why a connection ends when the host has sent what cannot be passed on.
CloseReason refusal_for(Cause cause);

/// Encodes a host's batches on the thread that brings them, so that each has left when the call returns. The
/// host's batching peer calls its flush callbacks right then. Any thread, under the lock of the host's peers.
class DirectSender final : private Transport {
 public:
  /// On the game thread.
  DirectSender(HostPeers& host, const Connection& connection);

  void enable_compression(const CompressionOptions& options);
  /// After a fault it sends nothing, so that the stream has no gap.
  void send_batch(const std::string& batch, bool compressible);
  [[nodiscard]] const std::optional<CloseReason>& fault() const noexcept { return fault_; }

  /// Null once it has left that.
  [[nodiscard]] EndpointState* endpoint() const noexcept { return endpoint_; }
  [[nodiscard]] bool sees_hooks() const noexcept;
  /// The connection has ended, and its runtime may go. What the host's worker still holds is sent all the
  /// same, since the host takes it for sent.
  void leave_endpoint() noexcept;

 private:
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView payload, Reliability reliability) override;
  void encode(const std::string& batch, bool compressible);
  /// The packets before the first that is refused. It counts them.
  ByteView check(ByteView batch, CodecThread& thread, bool& only_small);

  HostPeers& host_;
  const ConnectionId id_;
  GuestCounters& counters_;
  EndpointState* endpoint_;
  const std::shared_ptr<GuestCodecs> codecs_;
  const std::size_t cache_bytes_;
  std::unique_ptr<Codec> codec_;  // only if it compresses
  std::optional<CloseReason> fault_;
  bool had_hooks_ = false;
};

}  // namespace tickferry::detail
