#pragma once
// Not API: the parts of a splice that do not depend on the host's types.
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tickferry/detail/prefetch.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

/// The way out through the host's peers below a splice. One thread at a time.
class HostPeers {
 public:
  virtual ~HostPeers() = default;

  /// From now on, sends enter below the host's compression peer.
  virtual void skip_compression() = 0;
  /// The frames go to `way_back`, or with none to the transport. Returns the bytes that the transport got.
  virtual std::size_t send(const std::string& payload, bool compressible, Peer* way_back) = 0;
  virtual void flush(Peer* way_back) = 0;
  virtual void send_to_transport(const std::string& frame) = 0;
  virtual void flush_transport() = 0;
};

/// Flushes the host's batching peer with a callback, which tells that its worker has made all its calls.
using FlushHost = std::function<void(std::function<void()>)>;

/// Waits for the host's worker. Game thread.
class WorkerFence {
 public:
  /// False if the worker has not come within a second, and at once while it owes the last answer.
  bool wait(const FlushHost& flush_host);

 private:
  std::weak_ptr<std::atomic<bool>> last_;
};

/// What the connections of one Splice share. Game thread.
struct SpliceSite {
  Endpoint& game;
  // A host reads them all in one round. Reading the clock for each would cost more than their limits do.
  TimePoint now{};
  std::uint64_t round = 0;
};

/// How the host's batches reach the wire.
enum class Route : std::uint8_t {
  by_loop,              // through the connection, and so its send hooks
  direct,               // on the thread that brings them
  direct_unless_hooked  // by the loop for as long as there are send hooks
};

/// One spliced connection. It sends what the host gives it, and makes what the host's peers have decoded meet
/// the connection's limits and hooks. Game thread, except where it says.
class SpliceLink {
 public:
  /// With `compression`, it compresses from the end of the login on.
  SpliceLink(std::shared_ptr<SpliceSite> site, std::shared_ptr<HostPeers> host, Route route,
             bool worker_may_send, ConnectionOptions options,
             const std::optional<CompressionOptions>& compression);
  SpliceLink(const SpliceLink&) = delete;
  SpliceLink& operator=(const SpliceLink&) = delete;
  /// Any thread.
  ~SpliceLink();

  [[nodiscard]] const Connection& connection() const noexcept { return connection_; }
  [[nodiscard]] bool is_open() const noexcept;
  /// Whether a batch has left when send_batch() returns.
  [[nodiscard]] bool is_direct() const noexcept { return direct_.load(std::memory_order_relaxed); }
  /// What reading a batch touches.
  void add_footprint(Footprint& footprint) const;

  /// The host cannot be told of a refusal, so one ends the connection and leaves no gap.
  void send(ByteView packet, bool compressible) {
    if (packet.empty()) return refuse(Cause::empty_packet);
    const SendResult result = connection_.send(packet, {.compressible = compressible});
    if (result == SendResult::too_large) refuse(Cause::too_large);
    if (result == SendResult::full) refuse(Cause::send_overflow);
  }
  /// These two may also come from the host's own worker.
  void send_batch(const std::string& batch, bool compressible);
  void flush(std::function<void()> done);
  /// Before the host's calls move from its worker to the game thread. Those wait until the worker is done.
  void take_over(const FlushHost& flush_host);
  /// Begins the detour now if there are send hooks, and not only with the next batch.
  void follow_hooks();
  /// Acts on what the host's worker has left: a fault, or calls that wait.
  void catch_up() {
    if (!is_direct() || faulted_.load(std::memory_order_relaxed)) follow_worker();
  }

  /// The host switches its own peers between frames then, so nothing may wait for the end of the tick.
  void flush_during_login() {
    if (!active_) connection_.flush();
  }
  /// Inside a hook it does nothing, and must be called again.
  void end_login() {
    if (!active_) activate();
  }

  /// Checks and counts a decoded batch, which must then stay as it is. False if that ended the connection.
  bool admit(const std::string& batch, std::size_t wire_bytes);
  void note_all_read();
  /// The next packet of that batch that passes the hooks.
  bool take_packet(std::string& packet);
  /// Or all at once, in place. False if none is left.
  bool pass_hooks(std::string& batch);

  /// Whether finish() may succeed. Throws std::logic_error inside a hook.
  [[nodiscard]] bool may_finish() const;
  /// Closes the connection, and waits until the transport has all that was sent. False if something would be,
  /// or has been, lost.
  bool finish();

 private:
  struct State;

  void refuse(Cause cause);
  TimePoint round_time();
  void activate();
  bool stays_direct();
  void send_directly(const std::string& batch, bool compressible);
  void follow_worker();
  bool return_to_direct();
  void send_packets(ByteView batch, bool compressible);
  void flush_here(std::function<void()> done);

  const std::shared_ptr<SpliceSite> site_;
  std::shared_ptr<State> state_;  // callbacks watch it, since they may outlive the link
  Connection connection_;
  bool active_ = false;
  // Any thread changes these, under the lock of the host's peers. Only the game thread sets the first.
  std::atomic<bool> direct_;
  std::atomic<bool> faulted_{false};
};

/// Runs a connection's send hooks on packets that leave by another way. Game thread.
class SendHookRunner {
 public:
  explicit SendHookRunner(Connection connection) noexcept
      : hooked_{connection.batch()->gate().hooks.hooked}, connection_{std::move(connection)} {}

  [[nodiscard]] bool lets_pass(ByteView packet) const noexcept {
    return !broken_ && (packet.empty() || !hooked_[packet.front()]);
  }
  /// False if the packet goes no further.
  bool run(PacketEvent& event);

 private:
  const HookedBytes& hooked_;
  bool broken_ = false;  // a packet was lost, so no later one may follow
  std::uint8_t depth_ = 0;
  Connection connection_;
};

}  // namespace tickferry::detail
