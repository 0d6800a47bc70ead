#pragma once
/// @file
/// One connection: opening options, sending, switching its codec, and closing.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "tickferry/clock.hpp"
#include "tickferry/codec_options.hpp"
#include "tickferry/detail/gated_send.hpp"
#include "tickferry/detail/open_batch.hpp"
#include "tickferry/detail/spawn.hpp"
#include "tickferry/fault.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/packet.hpp"
#include "tickferry/peer.hpp"
#include "tickferry/send_result.hpp"
#include "tickferry/ticket.hpp"
#include "tickferry/transport.hpp"

namespace tickferry {

class Endpoint;
class Owner;

/// Names a connection. Never 0, and never reused within a runtime.
using ConnectionId = std::uint64_t;

/// Whether Connection::receive() had a packet.
enum class ReceiveStatus : std::uint8_t {
  has_data,
  no_data,
  broken,  ///< It has ended, and no packet is left. close_reason() says why.
};

/// What Connection::receive() gives.
struct Received {
  ReceiveStatus status = ReceiveStatus::no_data;
  Packet packet{};
};

/// For Endpoint::open(). Set fields by name, because more may be added.
struct ConnectionOptions {
  std::string name{};                   ///< For logs and the inspector; cut at 64 bytes.
  std::string pool{};                   ///< Empty: the site's pool.
  Side side = Side::server;             ///< The two ends of a native connection must differ.
  std::optional<CodecOptions> codec{};  ///< Unset: the `[codec]` table.
  std::vector<HostPeer> peers{};        ///< At one position, the first is furthest from the wire.

  /// For the server. It makes the connection secure: native, compressed, encrypted and activated, with no
  /// further call. Packets that are sent meanwhile wait for the handshake. Unset: the `[handshake]` table.
  std::optional<Identity> identity{};
  std::optional<PublicKey> server_key{};  ///< For the client, with the same effect. It sets `side`.
};

/// For Connection::close(). Set fields by name, because more may be added.
struct CloseOptions {
  /// Becomes the close reason's. A secure peer, or one with a native cipher other than `aes_gcm`, gets 128
  /// bytes of it, and the code.
  std::string detail{};
  Duration linger{};  ///< Keeps the transport open this long after the last send, or until the peer leaves.
  std::uint32_t code = 0;  ///< The game's own.
  /// For a kick: what is queued is dropped, so that the peer hears of the close now. There is no linger.
  bool discard_backlog = false;
};

/// What one peer may send in a second; 0 is no limit. Set fields by name. One that is unset stays as it was.
struct RateLimits {
  std::optional<std::size_t> packet_rate{};
  std::optional<std::size_t> byte_rate{};
};

/// About the peer and the link. Fields may be added. What the transport does not supply is empty or zero.
struct ConnectionInfo {
  std::string address{};  ///< The peer's, such as "203.0.113.7:5000".
  Duration rtt{};         ///< The round trip, smoothed.
  double loss = 0;        ///< From 0 to 1: the share of recent reliable datagrams that had to be sent again.
  std::uint64_t stale_packets = 0;  ///< Unreliable ones that were dropped here, under congestion.
  std::uint64_t send_rate = 0;      ///< Bytes a second that the link to the peer has been found to carry.
  std::uint64_t sent_bytes = 0;     ///< All that was sent to the peer, with resends and IP headers.
  Duration since_heard{};           ///< Since any datagram came; over ENet and RakNet, since a frame did.
};

/// A handle to a connection. Dropping it closes nothing. It may outlive the connection and the runtime, and
/// is then closed, like a default-constructed one.
///
/// Any thread may copy it, compare it, and call id(), is_open(), info() and claims(). All else is for the
/// endpoint's game thread. Sends, switches, flushes and the close take effect in the order of their calls.
/// Misuse throws std::logic_error or std::invalid_argument; what a peer does never throws here.
class Connection {
 public:
  Connection() = default;

  [[nodiscard]] ConnectionId id() const noexcept { return id_; }
  [[nodiscard]] bool is_open() const noexcept;
  /// The peer's address and the link's quality. It takes no lock.
  [[nodiscard]] ConnectionInfo info() const;
  /// Set once the connection has ended.
  [[nodiscard]] std::optional<CloseReason> close_reason() const;

  /// What its token says. All is empty if its listener asks for none. It lasts as long as any handle does.
  [[nodiscard]] const Claims& claims() const noexcept;

  /// Replaces ConnectionOptions::name, as when a login has told who the player is.
  void set_name(std::string_view name) const;

  /// Makes a T from `arguments`, and attaches it in place of any other T. It moves with the connection, and
  /// is destroyed on the game thread after Endpoint::on_close, or else with the runtime. If that event has
  /// passed, it is not attached, and lasts until the next drain. Throws std::logic_error for an empty handle.
  template <class T, class... Arguments>
  T& emplace(Arguments&&... arguments) const {
    std::shared_ptr<T> value;
    if constexpr (std::is_constructible_v<T, Arguments...>) {
      value = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    } else {
      value.reset(new T{std::forward<Arguments>(arguments)...});
    }
    attach(typeid(T), value);
    return *value;
  }
  /// The attached T, or null.
  template <class T>
  [[nodiscard]] T* get() const {
    return static_cast<T*>(attached(typeid(T)));
  }

  /// Copies a packet of at least one byte into the open batch. It leaves with the next flush at the latest: a
  /// batch that was cut goes with the next order to the loops, or at once if the codec is on the game thread.
  [[gnu::always_inline]] SendResult send(ByteView packet) const { return send(packet, SendOptions{}); }
  /// A change of reliability or channel starts a new batch.
  [[gnu::always_inline]] SendResult send(ByteView packet, SendOptions options) const {
    detail::OpenBatch* batch = batch_.get();
    if (batch != nullptr) [[likely]] {
      detail::SendGate& gate = batch->gate();
      if (gate.on_game_thread()) [[likely]] {
        if (batch->fits(packet, options)) [[likely]]
          return detail::send_fitting(gate, *batch, packet, options.compressible);
      }
    }
    return send_checked(packet, options.reliability, options.compressible, options.channel);
  }

  /// As send(), in a frame of its own. If the packet is queued, Endpoint::on_receipt gets `tag` once, before
  /// the close event. Only QUIC has receipts, so over another transport no packet is known to have arrived.
  /// `options` replaces the default, so set its reliability too. A reliable packet has arrived once the
  /// peer's QUIC has acknowledged it. Verdicts follow a move, and ~Runtime delivers none.
  SendResult send_tracked(std::uint64_t tag, ByteView packet,
                          SendOptions options = {.reliability = Reliability::unreliable}) const;

  /// The bytes that wait to be sent on that channel, which its watermarks apply to.
  /// QUIC adds that channel's bytes that it has never sent, and any other transport all that it holds.
  [[nodiscard]] std::size_t backlog(std::uint8_t channel) const;
  /// A channel's backlog goes before those of lower priority, and equal ones take turns. All begin at 0.
  void set_priority(std::uint8_t channel, int priority) const;

  /// Sends now what Endpoint::flush() would send at the end of the tick. `done` is called once, in a later
  /// drain or else in ~Runtime: with true if the transport took the bytes, or with false if the connection
  /// ended first. False, and no call, if the connection is closing or closed already.
  bool flush(std::function<void(bool sent)> done = {}) const;

  /// As flush(), with a ticket in place of the callback: `done` once the transport has taken the bytes, or
  /// `closed` if the connection ends first.
  Ticket<void> flushed() const;

  /// As Endpoint::spawn(), for a task that also ends with this connection: it is destroyed before
  /// Endpoint::on_close, or in move_to(). If it throws, the connection closes with `handler_error`. False,
  /// and it never begins, if the close event has come. Throws std::invalid_argument for another site's
  /// `owner`.
  template <Spawnable Work>
  bool spawn(Work work, std::string_view name = {}, const Owner* owner = nullptr) const {
    return spawn_frame(detail::task_frame_of(std::move(work)), name, owner);
  }

  /// The next packet, for hosts that set no Endpoint::on_packet handler. Receive hooks run here.
  [[nodiscard]] Received receive() const;

  /// Outbound, a switch follows the packets sent before it. Inbound, it applies from the next frame, and is
  /// refused after activate(), when frames are decoded ahead of the game. The connection's CodecOptions
  /// choose how it compresses.
  void enable_compression(Direction direction = Direction::both) const;
  /// The same, with a change or with CompressionOptions. What is not set stays as it was last set for
  /// sending, or else as in the CodecOptions.
  void enable_compression(const CompressionChange& change, Direction direction = Direction::both) const;
  /// It takes effect as enable_compression() does. A direction can be given a key only once, and in the
  /// nethernet and custom formats never. Throws std::logic_error if no format or cipher was chosen.
  void enable_encryption(const Key& key, Direction direction = Direction::both) const;

  /// No packet is delivered, and before activation no frame is decoded, until resume_input().
  /// Frames that arrive meanwhile count against the receive limits. Once the connection has ended, its
  /// packets are held for `close_timeout` at most, and not at all for a stranger that has given way or met
  /// its deadline.
  void hold_input() const;
  /// Ends hold_input().
  void resume_input() const;

  /// Ends the handshake: the codec moves to the connection's actor, and the general limits apply.
  /// Throws std::logic_error while input is held, or if a native cipher has no key. A second call does
  /// nothing. A secure connection needs it only to stay open without sending a packet.
  void activate() const;

  /// In place of the `[limits]` table's, for the frames that are decoded from now on.
  void set_rate_limits(const RateLimits& limits) const;

  /// Hands the connection to another game thread of the same runtime, without waiting. The packets after the
  /// one in hand, and all later events, go to `endpoint`, which first calls `arrived`. It leaves its groups,
  /// and its tasks end. Every handle stays valid, and is from now on for that thread. False, and nothing has
  /// changed, if this side has closed or redirected it, also for a fault, or the runtime is shutting down.
  /// Throws std::logic_error inside a hook, during a bedrock::Login, and for a spliced connection, and
  /// std::invalid_argument for another runtime's endpoint.
  ///
  /// `arrived` runs in the new endpoint's next drain, or earlier if that moves the connection on, and is
  /// dropped if the runtime ends first. A move copies the batches that are left in the old thread's drain.
  bool move_to(Endpoint& endpoint, std::function<void(const Connection&)> arrived = {}) const;

  /// Hands a QUIC client to the listener at `url`, where it shows `token`. It first gets what is queued, and
  /// all that it has sent here is still delivered. Endpoint::on_close follows within `close_timeout`, with
  /// `remote_close` if it has gone. False, and nothing has changed, if the connection is closing, or is not a
  /// server's over QUIC. Throws std::invalid_argument for a URL that is not `quic://`, or a malformed token.
  bool redirect(std::string_view url, std::string_view token = {}) const;

  /// Sends what is queued, then closes the transport. Packets not yet delivered are dropped.
  /// Endpoint::on_close follows, within `close_timeout` and the linger.
  void close(CloseOptions options = {}) const;
  /// Closes without waiting for a transport that refuses frames. The open batch is dropped.
  void abort(std::string detail = {}) const;

  bool operator==(const Connection& other) const noexcept { return batch_ == other.batch_; }

  /// @private
  Connection(std::shared_ptr<detail::OpenBatch> batch, ConnectionId id) noexcept
      : batch_{std::move(batch)}, id_{id} {}
  /// @private
  [[nodiscard]] detail::OpenBatch* batch() const noexcept { return batch_.get(); }

 private:
  void attach(const std::type_info& type, std::shared_ptr<void> value) const;
  [[nodiscard]] void* attached(const std::type_info& type) const;
  bool spawn_frame(detail::TaskFramePointer frame, std::string_view name, const Owner* owner) const;
  // The options come apart, or GCC builds them in memory before every send.
  SendResult send_checked(ByteView packet, Reliability reliability, bool compressible,
                          std::uint8_t channel) const;

  std::shared_ptr<detail::OpenBatch> batch_;
  ConnectionId id_ = 0;
};

namespace detail {
/// As ConnectionInfo::address, but it lasts as long as any handle does. The handle is not empty.
const std::string& address_of(const Connection& connection) noexcept;
}  // namespace detail

}  // namespace tickferry
