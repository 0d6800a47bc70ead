#pragma once
/// @file
/// What a runtime is doing, as plain values. Fields may be added. They hold no keys and no payloads.
/// A field's name is its name in JSON, and a name that ends in a unit is in that unit.
// The build reads these structs, to make JSON and CAF messages of them. So a field is a std::uint64_t, a
// double, a std::string, another of these structs, or a std::vector of one of these structs.
#include <cstdint>
#include <string>
#include <vector>

namespace tickferry {

/// One thread's cache of compressed packets, since the runtime started.
struct CacheSnapshot {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  double hit_rate = 0;  ///< 0 to 1; 0 before any large packet.
  std::uint64_t bytes = 0;
};

/// One worker thread.
struct LoopSnapshot {
  std::string name{};  ///< "POOL-INDEX".
  std::string pool{};
  std::uint64_t connections = 0;
  double busy_share = 0;  ///< 0 to 1, of recent time.
  double busy_seconds = 0;
  std::uint64_t backlog = 0;  ///< Batches and frames that wait for it.
  std::string running{};      ///< A codec stage, or empty.
  std::uint64_t running_connection = 0;
  double running_seconds = 0;
  CacheSnapshot compression_cache{};
};

/// One direction of a connection.
struct FlowSnapshot {
  std::uint64_t queued_items = 0;
  std::uint64_t queued_bytes = 0;
  std::uint64_t packets = 0;
  std::uint64_t batch_bytes = 0;  ///< Before compression.
  std::uint64_t wire_bytes = 0;
  double packets_per_second = 0;
  double wire_bytes_per_second = 0;
  double compression_ratio = 0;  ///< batch_bytes over wire_bytes; 0 before any traffic.
  /// Outbound: unreliable packets that went stale. Inbound: unreliable frames that were repeated, late or
  /// damaged.
  std::uint64_t dropped = 0;
};

/// One open connection.
struct ConnectionSnapshot {
  std::uint64_t id = 0;
  std::string name{};
  std::string site{};
  std::string state{};  ///< "handshake", "active" or "closing".
  std::string loop{};   ///< Empty while the codec runs on the game thread.
  FlowSnapshot out{};
  FlowSnapshot in{};
  double codec_seconds = 0;
  std::uint64_t mailbox_messages = 0;  ///< Batches, frames and commands that its actor has handled.
  std::string address{};               ///< Empty unless `inspector.show_addresses` is set.
  double rtt_seconds = 0;              ///< This and `loss` are as in ConnectionInfo.
  double loss = 0;
  std::string transport{};  ///< Its URL's scheme, such as "quic". Empty for one that the host has opened.
  std::string listener{};   ///< The name of the listener that brought it, or empty.
};

/// One listener.
struct ListenerSnapshot {
  std::string name{};
  std::string url{};  ///< With the port in use.
  std::string site{};
  std::uint64_t accepting = 0;  ///< 1 or 0.
  std::uint64_t accepted = 0;   ///< Peers handed to its site, where the limits may still refuse them.
  std::uint64_t refused = 0;    ///< Peers that it has turned away itself.
};

/// A request handler, "post", or one of "packets", "receive_hooks" and "send_hooks", which have no waits.
struct HandlerSnapshot {
  std::string name{};
  std::uint64_t runs = 0;
  double wait_p50_seconds = 0;
  double wait_p99_seconds = 0;
  double run_p50_seconds = 0;
  double run_p99_seconds = 0;
  double run_max_seconds = 0;
  double wait_total_seconds = 0;
  double run_total_seconds = 0;
};

/// How many jobs ended with one outcome.
struct OutcomeCount {
  std::string outcome{};
  std::uint64_t count = 0;
};

/// One bucket of a histogram.
struct BucketCount {
  double up_to_seconds = 0;
  std::uint64_t count = 0;  ///< With those of the buckets before it.
};

/// The spans of one name, since the runtime started. "drain" and "flush" are the library's own.
struct SpanSnapshot {
  std::string name{};
  std::uint64_t runs = 0;
  double seconds = 0;
  double self_seconds = 0;  ///< Without the spans inside them.
  double max_seconds = 0;
  double busy_share = 0;  ///< 0 to 1, of recent time.
};

/// One game thread's queue, drains and ticks.
struct SiteSnapshot {
  std::string name{};
  std::string pool{};
  std::uint64_t capacity = 0;
  std::uint64_t depth = 0;  ///< Waiting jobs.
  std::uint64_t depth_bytes = 0;
  std::uint64_t peak_depth = 0;
  std::uint64_t waiting_batches = 0;  ///< Received, and waiting for the game thread.
  std::uint64_t drain_calls = 0;
  std::uint64_t drained = 0;
  double drain_seconds = 0;
  std::uint64_t submitted = 0;
  std::vector<OutcomeCount> outcomes{};
  double oldest_wait_seconds = 0;
  double since_last_drain_seconds = 0;  ///< Since an observer last saw `drain_calls` change.
  std::string running{};                ///< A handler's name, "packets", or empty.
  double running_seconds = 0;
  std::vector<HandlerSnapshot> handlers{};
  CacheSnapshot compression_cache{};  ///< For the codecs that run on its game thread.
  std::uint64_t busy_drains = 0;  ///< Those that ran or delivered something; `drain_seconds` is their time.
  std::vector<BucketCount> drain_times{};  ///< Of the busy drains. Those above the last bucket are in none.
  std::uint64_t tasks = 0;                 ///< Spawned, and not yet ended.
  std::uint64_t tasks_failed = 0;          ///< Those that ended with an exception, ever.
  std::uint64_t ticks = 0;                 ///< Those of Endpoint::begin_tick() that have ended.
  double tick_seconds = 0;
  std::vector<BucketCount> tick_times{};  ///< As `drain_times`.
  std::vector<SpanSnapshot> spans{};
  std::string running_span{};  ///< The open spans, as in "world > physics", or empty.
};

/// The pool that runs Endpoint::offload()'s jobs.
struct OffloadSnapshot {
  std::uint64_t max_threads = 0;
  std::uint64_t threads = 0;  ///< Those that have been started.
  std::uint64_t busy_threads = 0;
  std::uint64_t capacity = 0;
  std::uint64_t depth = 0;  ///< Waiting jobs.
  std::uint64_t depth_bytes = 0;
  std::uint64_t peak_depth = 0;
  std::uint64_t submitted = 0;
  std::vector<OutcomeCount> outcomes{};
  double oldest_wait_seconds = 0;
  std::string running{};  ///< The name of the job that has been running longest, or empty.
  double running_seconds = 0;
  std::vector<HandlerSnapshot> jobs{};  ///< Those that have returned, by name. With none, it is "offload".
};

/// What took a part of a slow drain, or of a slow tick's drains and hooks.
struct DrainCause {
  std::string handler{};  ///< A HandlerSnapshot's name, "events", or "codec".
  std::uint64_t type = 0;
  std::string type_name{};       ///< As PacketTypeSnapshot::name; empty if the cause is not one packet type.
  std::uint64_t connection = 0;  ///< 0 if the cause is not one connection.
  std::string connection_name{};
  std::uint64_t runs = 0;
  double seconds = 0;
};

/// A drain that took `inspector.slow_drain` or longer.
struct SlowDrainSnapshot {
  std::string site{};
  double age_seconds = 0;   ///< Since it ended.
  double unix_seconds = 0;  ///< When it ended, by the system's clock.
  double seconds = 0;
  std::uint64_t drained = 0;         ///< Jobs, packets and events.
  std::vector<DrainCause> causes{};  ///< The eight that took longest, in that order.
};

/// The spans of one name in a slow tick.
struct SpanTime {
  std::string name{};
  std::uint64_t runs = 0;
  double seconds = 0;
  double self_seconds = 0;  ///< Without the spans inside them.
};

/// A tick that took `inspector.slow_tick` or longer.
struct SlowTickSnapshot {
  std::string site{};
  std::uint64_t tick = 0;   ///< Its number.
  double age_seconds = 0;   ///< Since it ended.
  double unix_seconds = 0;  ///< When it ended, by the system's clock.
  double seconds = 0;
  double self_seconds = 0;           ///< Outside of every span.
  std::vector<SpanTime> spans{};     ///< The eight with the most `self_seconds`, in that order.
  std::vector<DrainCause> causes{};  ///< The eight that took longest, in that order.
};

/// One packet type since the runtime started, closed connections included. Bytes are before compression.
struct PacketTypeSnapshot {
  std::uint64_t type = 0;
  std::string name{};  ///< From `[packet_types]`, or else the number.
  std::uint64_t out_packets = 0;
  std::uint64_t out_bytes = 0;
  double out_bytes_per_second = 0;
  std::uint64_t in_packets = 0;
  std::uint64_t in_bytes = 0;
  double in_bytes_per_second = 0;
  double handler_seconds = 0;  ///< In the packet handler and the receive hooks.
};

/// One direction of all connections since the runtime started.
struct TrafficSnapshot {
  std::uint64_t packets = 0;
  std::uint64_t packet_bytes = 0;
  std::uint64_t wire_bytes = 0;  ///< Of the frames, after compression and encryption.
};

/// A connection's packets on their way to two trace files.
struct RecordingSnapshot {
  std::uint64_t connection = 0;
  /// "recording" until the files are whole, and then why it ended: "stopped", "full", "closed" or "failed".
  /// "refused" if it never began.
  std::string state{};
  std::string error{};     ///< For "failed" and "refused".
  std::string out_file{};  ///< What the connection was sent. Empty once it has ended with no such packet.
  std::string in_file{};   ///< Likewise, what it received.
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;  ///< Of both files.
};

/// One connection that has closed.
struct CloseSnapshot {
  std::uint64_t id = 0;
  std::string name{};
  std::string cause{};
  std::string detail{};
  double age_seconds = 0;
};

/// Something that has lasted longer than `inspector.watchdog`.
struct StallSnapshot {
  std::string kind{};   ///< "not_draining", "tick", "handler" or "codec".
  std::string where{};  ///< A site or a loop.
  std::string what{};   ///< The handler, the stage or the innermost span; it may be empty.
  double seconds = 0;
  std::string message{};  ///< The same in plain words.
  std::string span{};     ///< As SiteSnapshot::running_span.
  std::uint64_t type = 0;
  std::string type_name{};       ///< Empty if no packet is in hand.
  std::uint64_t connection = 0;  ///< 0 if no connection is.
  std::string connection_name{};
  double age_seconds = 0;   ///< Since it was last seen.
  double unix_seconds = 0;  ///< When it was last seen, by the system's clock.
};

/// Against the `total_*` limits.
struct QueueTotals {
  std::uint64_t send_batches = 0;
  std::uint64_t send_bytes = 0;
  std::uint64_t receive_frames = 0;
  std::uint64_t receive_bytes = 0;
  std::uint64_t decoded_batches = 0;
  std::uint64_t decoded_bytes = 0;
};

/// How many connections closed with one cause.
struct CauseCount {
  std::string cause{};
  std::uint64_t count = 0;
};

/// What Runtime::snapshot() gives.
struct Snapshot {
  double uptime_seconds = 0;
  std::vector<StallSnapshot> stalls{};
  std::vector<LoopSnapshot> loops{};
  std::vector<SiteSnapshot> sites{};
  std::vector<ListenerSnapshot> listeners{};
  QueueTotals queued{};
  std::uint64_t stale_packets = 0;  ///< Unreliable ones that were dropped under congestion, ever.
  std::uint64_t opened = 0;
  std::vector<CauseCount> closed{};
  std::vector<CloseSnapshot> recent_closes{};  ///< The last 32, newest first.
  TrafficSnapshot out{};
  TrafficSnapshot in{};
  std::vector<PacketTypeSnapshot> packet_types{};  ///< Those that have been sent or received, by number.
  std::vector<SlowDrainSnapshot> slow_drains{};    ///< Each site's last 32, and worst 16 of a day, by age.
  std::vector<RecordingSnapshot> recordings{};     ///< Those in progress, and the last few.
  OffloadSnapshot offload{};
  std::vector<ConnectionSnapshot> connections{};
  std::uint64_t open_connections = 0;          ///< More than `connections` has, if that list was limited.
  std::vector<SlowTickSnapshot> slow_ticks{};  ///< Kept as `slow_drains` are.
  std::vector<StallSnapshot> ended_stalls{};   ///< Likewise, for all threads together.
};

}  // namespace tickferry
