#pragma once
/// @file
/// A game thread's connections, handlers and hooks, and its drain and flush.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/connection.hpp"
#include "tickferry/drain_site.hpp"
#include "tickferry/group.hpp"
#include "tickferry/listener.hpp"
#include "tickferry/span.hpp"
#include "tickferry/transport.hpp"

namespace tickferry {

namespace detail {
class EndpointState;
}

/// Sees a packet on its way in or out, and may replace or cancel it.
using Hook = std::function<void(const Connection&, PacketEvent&)>;
/// Names a hook for Endpoint::remove_hook().
enum class HookId : std::uint64_t {};

/// More about one offloaded job. Set fields by name, because more may be added.
struct OffloadOptions {
  std::string_view name{};  ///< For the inspector and a shutdown's report, as RequestOptions::name.
  /// One of the endpoint's site. Revoking it cancels the job, or waits for it if it has started.
  const Owner* owner = nullptr;
  std::size_t extra_bytes = 0;  ///< Heap memory that the job holds, counted against `offload.capacity_bytes`.
};

/// One game thread's drain site and connections. It lives as long as its Runtime.
///
/// Any thread may call name(), site(), offload() and spawn(), and one thread may set handlers and hooks and
/// make groups before the game thread starts. All else is for the game thread: the first one to make such a
/// call, unless site().bind() moves it. Another thread gets std::logic_error, or from drain(),
/// `wrong_thread`.
///
/// Handlers run inside drain() and may call anything here. If the open or packet handler or a hook throws,
/// that connection closes with `handler_error`; what other handlers throw is logged. Setting a handler
/// replaces the last, and `{}` clears it. The old one is destroyed at once or, from inside a packet or event,
/// before the drain's next job. Revoking a handler's `owner` clears it too, from any thread.
class Endpoint {
 public:
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  /// The site's name in the configuration.
  [[nodiscard]] const std::string& name() const noexcept;
  /// Where other threads send their requests.
  [[nodiscard]] DrainSite& site() const noexcept { return site_; }

  /// Takes connections at `url`, such as "quic://[::]:7777", until the runtime shuts down. Port 0 picks a
  /// free one. Each comes to on_open() in a drain. Any thread; it waits while a name is looked up.
  /// Throws std::invalid_argument for a bad URL or option, a scheme that is not linked, or connections that
  /// would be in the clear unasked; and std::runtime_error if the address or a file cannot be used.
  Listener listen(std::string_view url, ListenOptions options = {});
  /// Connects to a listener. It never blocks, and packets may be sent at once. If the name is unknown, or the
  /// server refuses or does not answer, the connection ends with `transport_error` and a detail that says so.
  /// Throws as listen().
  Connection connect(std::string_view url, ConnectOptions options = {});

  /// Starts a connection over `transport`.
  /// The codec runs on the game thread until Connection::activate(). At a limit on connections, or after
  /// shutdown, the connection closes at once with that cause.
  /// Throws std::invalid_argument for a null transport or peer, an unknown pool, an impossible codec, or
  /// keys that do not suit the side or the codec.
  Connection open(std::unique_ptr<Transport> transport, ConnectionOptions options = {});

  /// Sets the handler of the connections that a listener brings. It comes before their first packet, and
  /// on_close() follows for each. A peer that is refused, or fails the secure handshake, comes to neither.
  void on_open(std::function<void(const Connection&)> handler, const Owner* owner = nullptr);
  /// Sets the handler of received packets. Without this handler, packets wait for Connection::receive().
  void on_packet(std::function<void(const Connection&, Packet)> handler, const Owner* owner = nullptr);
  /// Sets the handler of closes, which is called once for each connection. A remote close or a fault comes
  /// after the packets that preceded it.
  void on_close(std::function<void(const Connection&, const CloseReason&)> handler,
                const Owner* owner = nullptr);
  /// Sets the handler for when a connection's congested channel is back at its low watermark.
  void on_writable(std::function<void(const Connection&)> handler, const Owner* owner = nullptr);
  /// Sets the handler of the verdicts on Connection::send_tracked(). `arrived` means that the peer has the
  /// packet for its game. False means that this is not known: it may have arrived late.
  void on_receipt(std::function<void(const Connection&, std::uint64_t tag, bool arrived)> handler,
                  const Owner* owner = nullptr);

  /// Hooks see each packet in order, and run in the order they were added. What a send hook sends, flushes
  /// or closes takes effect after the packet in hand. Revoking `owner` removes the hook.
  HookId add_send_hook(Hook hook, const Owner* owner = nullptr);
  /// As add_send_hook(), for received packets.
  HookId add_receive_hook(Hook hook, const Owner* owner = nullptr);
  /// A hook for these types only; any other packet costs one test. Throws std::invalid_argument for a type
  /// above 1023.
  HookId add_send_hook_for(const std::vector<PacketType>& types, Hook hook, const Owner* owner = nullptr);
  /// As add_send_hook_for(), for received packets.
  HookId add_receive_hook_for(const std::vector<PacketType>& types, Hook hook, const Owner* owner = nullptr);
  /// Removes a hook, also from inside one. False if there is none with that id.
  bool remove_hook(HookId id);

  /// As send() to each recipient, but a packet of `broadcast_threshold` bytes or more is copied and
  /// compressed once. Returns for how many it was queued. If it refuses its arguments, it has sent nothing.
  std::size_t broadcast(std::span<const Connection> recipients, ByteView packet, SendOptions options = {});

  /// Makes a group with no members yet.
  [[nodiscard]] Group make_group();

  /// Runs `work` on a thread of the `[offload]` pool, unless it has not started within `timeout`. It may
  /// block there, and may outlast whoever waits for it, so it should own what it uses. The ticket is this
  /// site's. Throws std::invalid_argument for another site's owner.
  template <std::invocable Work>
  auto offload(Work&& work, Duration timeout, const OffloadOptions& options = {}) {
    using Value = std::decay_t<std::invoke_result_t<std::decay_t<Work>&>>;
    const detail::Origin from = origin_for(options.owner);
    detail::Job* job = detail::make_callable_job<Value>(std::forward<Work>(work));
    Ticket<Value> ticket{offload_job(from, job, timeout, options),
                         &detail::move_value<detail::Stored<Value>>};
    return detail::TicketFor<Value, Work>{std::move(ticket)};
  }

  /// Starts a Task that ends at the latest with the runtime's shutdown. It is the same as on site().
  template <Spawnable Work>
  bool spawn(Work work, std::string_view name = {}) {
    return site_.spawn(std::move(work), name);
  }

  /// Marks one tick of the game for the inspector, and ends the last one if that is still open. Leave the
  /// wait for the next tick outside it: a tick that lasts as long as `inspector.watchdog` is a stall. Its
  /// number is one more than the last one's, or 0.
  ScopedSpan begin_tick();
  /// The same, with the game's own number, which slow ticks and recordings then have.
  ScopedSpan begin_tick(std::uint64_t number);
  /// Marks a piece of the game's own work, in a tick or not. A name is copied when it is first seen. A site
  /// tells 256 names of up to 128 bytes apart, and counts any other as "other". Spans nest 32 deep; a deeper
  /// one's time goes to the span around it.
  ScopedSpan span(std::string_view name);

  /// Hands every open batch to its loop. Call it at the end of each tick.
  void flush();

  /// Empties the read buffers of polled transports, so that decoding can start. drain() does it too.
  void update();

  /// Delivers packets, events and jobs until the site's budget is spent.
  /// It throws only std::bad_alloc, if the library's own allocation fails.
  DrainResult drain() {
    if (has_polled()) poll_before_drain({});
    return site_.drain();
  }
  /// As drain(), with this budget.
  /// With `decode_wait`, it first waits up to that long for the frames just taken from polled transports.
  DrainResult drain(Duration budget, Duration decode_wait = {}) {
    if (has_polled()) poll_before_drain(decode_wait);
    return site_.drain(budget);
  }

  /// @private
  Endpoint(detail::EndpointState& state, DrainSite& site) noexcept : state_{state}, site_{site} {}
  /// @private
  [[nodiscard]] detail::EndpointState& state() const noexcept { return state_; }
  /// @private
  [[nodiscard]] std::atomic<bool>& polled_flag() noexcept { return has_polled_; }

 private:
  [[nodiscard]] bool has_polled() const noexcept { return has_polled_.load(std::memory_order_relaxed); }
  void poll_before_drain(Duration decode_wait);
  [[nodiscard]] detail::Origin origin_for(const Owner* owner) const;
  detail::JobRef offload_job(detail::Origin origin, detail::Job* job, Duration timeout,
                             const OffloadOptions& options);

  detail::EndpointState& state_;
  DrainSite& site_;
  std::atomic<bool> has_polled_{false};  // here, so that an empty drain makes no call
};

}  // namespace tickferry
