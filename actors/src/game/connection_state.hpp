#pragma once
#include <atomic>
#include <memory>
#include <string>

#include "game/runtime_context.hpp"
#include "game/session.hpp"
#include "loop/router.hpp"
#include "net/provenance.hpp"

namespace tickferry::detail {

/// Whether a connection counts against `max_connections_per_address`.
enum class HostCount : std::uint8_t { exempt, while_limited, counted };

/// Owns a connection's two halves and joins them. Each has its own thread and cache lines. Handles, the
/// transport's inlet and the actor keep it alive, perhaps past the runtime; by then no part follows its
/// references.
struct ConnectionState final : std::enable_shared_from_this<ConnectionState>,
                               private CodecListener,
                               private ReportSink {
  ConnectionState(EndpointState& first, ConnectionId number, std::unique_ptr<Transport> transport,
                  TransportTraits its_traits, const ConnectionOptions& options, CodecSetup setup);

  /// Any thread: accepted from the game and sealed, but not yet taken by the transport.
  [[nodiscard]] QueueDepth unsent() const noexcept {
    const QueueDepth completed = driver.outlet.completed();
    return session.send_queue.limits().submitted() - completed;
  }
  /// Any thread: that, and what the transport still holds.
  [[nodiscard]] QueueDepth outbound() const noexcept {
    return unsent() + QueueDepth{0, driver.intake.backlog()};
  }
  /// The game thread: the part of that which counts against a channel's watermarks.
  [[nodiscard]] std::size_t backlog(std::uint8_t channel) const noexcept;
  /// Any thread: it was closed gracefully, and its transport is still at work on the last frames.
  [[nodiscard]] bool delivering() const noexcept {
    return driver.outlet.handed_over() && driver.intake.unacknowledged() != 0 &&
           !driver.intake.backlog_is_final();
  }
  /// Any thread: what the transport has taken and the peer may lack, but for the library's own goodbye.
  [[nodiscard]] std::size_t unacknowledged() const noexcept {
    const std::size_t held = driver.intake.unacknowledged();
    const std::size_t goodbye = driver.counters.goodbye_bytes.get();
    return held >= goodbye ? held - goodbye : held;
  }
  /// Any thread: decoded, but not yet delivered.
  [[nodiscard]] QueueDepth undelivered() const noexcept {
    return driver.counters.decoded.get() - session.receiver.delivered.get();
  }

  /// Any thread.
  [[nodiscard]] std::uint64_t stale_packets() const noexcept {
    return driver.counters.stale_packets.get() + driver.outlet.stale_packets() +
           driver.intake.stale_packets();
  }

  /// The game thread, after the end. A peer may leave at the last packet, before the driver has seen the
  /// close behind it. That close was the first cause all the same.
  [[nodiscard]] const CloseReason& reason() const noexcept {
    return parting && driver.reason().cause == Cause::remote_close ? *parting : driver.reason();
  }

  /// Any thread.
  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);
  /// Any thread. `rest` follows its number and its name.
  void log(LogLevel level, std::string_view rest) const;

  /// Any thread: the one that it is at or, during a move, on its way to.
  [[nodiscard]] EndpointState& endpoint() const noexcept { return *home.load(std::memory_order_acquire); }
  /// Any thread: has that endpoint call Session::on_ready().
  void on_input() override { report_queue.load()->push_ready(shared_from_this()); }

  /// For the transport. It keeps the connection alive.
  [[nodiscard]] std::shared_ptr<Inlet> make_inlet();

  std::atomic<EndpointState*> home;
  std::atomic<ReportQueue*> report_queue;  // that endpoint's
  const std::shared_ptr<const LastingParts> lasting;
  const ConnectionId id;
  const TimePoint opened;
  std::string guarded_name;  // under LastingParts::names_mutex
  const std::string address;
  const std::shared_ptr<const Claims> claims;    // null unless the peer has shown a token
  std::shared_ptr<const Provenance> provenance;  // null if the host opened it; fixed once it is registered
  const TransportTraits traits;
  const Side side;
  HostCount host_count = HostCount::exempt;
  std::atomic<bool> displaced{false};  // a stranger that has to give way; any game thread sets it
  // Written by the game thread.
  std::atomic<bool> given_up{false};  // aborted before any shutdown, which so owes it nothing
  std::atomic<Loop*> loop{nullptr};   // null while the driver is on the game thread
  Router* router = nullptr;           // likewise; the game thread's

  std::unique_ptr<CloseReason> parting;  // of the game's close, if the peer was still there
  GuestCounters sent_by_guests;

  const SlotPool<Session>::Pointer owned_session;
  Session& session{*owned_session};

  Driver driver;

 private:
  [[nodiscard]] CodecContext context(const ChainOptions& chain) const;
  [[nodiscard]] bool may_have_room(ChannelSet channels) const;
  void report(const Report& report, ByteView payload) override { session.absorb(report, payload); }
  [[nodiscard]] bool leads_shutdown() const override;
  void on_excess_input(QueueDepth frame) override;
  void on_large_backlog(bool large) override { session.send_queue.limits().note_large_backlog(large); }
  void on_send_progress() override;
  void on_peer_gone() override { driver.outlet.note_peer_gone(); }
};

}  // namespace tickferry::detail
