#include "tickferry/detail/splice_link.hpp"

#include <stdexcept>
#include <thread>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "splice/handover.hpp"

namespace tickferry::detail {
namespace {

/// Also off the game thread, and after the runtime.
ConnectionState& state_behind(const Connection& connection) noexcept {
  return Session::behind(connection).connection;
}

bool on_game_thread(const Connection& connection) noexcept {
  return connection.batch()->gate().on_game_thread();
}

/// Null once it takes no more calls.
Session* open_session(const Connection& connection) {
  Session* session = Session::of(connection, "a spliced peer's call");
  return session != nullptr && !session->reached(Phase::close_requested) ? session : nullptr;
}

void close_for(Session& session, CloseReason reason) {
  session.receive_queue.drop();
  session.close(std::move(reason));
}

// Above the host's cipher and transport, either kind of Bedrock is NetherNet's format with no pieces.
ConnectionOptions with_host_codec(ConnectionOptions options, std::unique_ptr<Peer> host_codec,
                                  const std::optional<CompressionOptions>& compression) {
  if (compression) check_supported(wire_format(Format::nethernet), *compression);
  if (compression && compression->algorithm == Compression::off)
    throw std::invalid_argument{"in place of the host's compression, the algorithm cannot be off: use none"};
  options.codec = {.format = Format::nethernet, .piece_size = 0};
  options.peers.push_back({std::move(host_codec), Position::below_compression});
  return options;
}

}  // namespace

struct SpliceLink::State {
  State(const SharedState& shared, const std::optional<CompressionOptions>& own_compression)
      : compression{own_compression}, most_waiting{shared.limits->send_bytes}, all_read{shared.now()} {}

  const std::optional<CompressionOptions> compression;
  std::atomic<std::size_t> most_waiting;  // a copy, since the host's worker may outlive the runtime
  TimePoint all_read;                     // when the host's transport last had nothing
  Fifo<std::function<void()>> flushes;
  Handover handover;
  Batch in_hand;
};

SpliceLink::SpliceLink(Endpoint& game, std::unique_ptr<Transport> transport, std::unique_ptr<Peer> host_codec,
                       ConnectionOptions options, const std::optional<CompressionOptions>& compression)
    : connection_{game.open(std::move(transport),
                            with_host_codec(std::move(options), std::move(host_codec), compression))},
      state_{std::make_shared<State>(state_behind(connection_).endpoint().shared, compression)} {
  ConnectionState& state = state_behind(connection_);
  state.session.splice_rates =
      std::make_unique<InboundRates>(state.endpoint().limits(), state.side, state_->all_read);
}

SpliceLink::~SpliceLink() {
  if (on_game_thread(connection_)) {
    catch_up();
    connection_.close();
  } else {
    state_behind(connection_).driver.intake.closed();
  }
}

void SpliceLink::refuse(Cause cause) {
  Session* session = open_session(connection_);
  if (session == nullptr) return;
  const char* detail = "the host sent a packet that met a send limit";
  if (cause == Cause::too_large) detail = "the host sent a packet above limits.max_batch";
  if (cause == Cause::empty_packet) detail = "the host sent a packet of no bytes";
  if (cause == Cause::truncated_batch) detail = "the host sent a batch whose last packet is cut off";
  close_for(*session, {cause, detail});
}

void SpliceLink::send_batch(const std::string& batch, bool compressible) {
  const bool from_worker = !on_game_thread(connection_);
  if (!from_worker && !state_->handover.busy()) return send_packets(bytes_of(batch), compressible);
  state_->handover.add({batch, compressible}, from_worker, state_->most_waiting);
}

void SpliceLink::send_packets(ByteView batch, bool compressible) {
  while (!batch.empty()) {
    const auto size = read_varint(batch);
    if (!size || *size > batch.size()) return refuse(Cause::truncated_batch);
    send(batch.first(*size), compressible);
    batch = batch.subspan(*size);
  }
  flush_during_login();
}

void SpliceLink::flush(std::function<void()> done) {
  const bool from_worker = !on_game_thread(connection_);
  if (!from_worker && !state_->handover.busy()) return flush_here(std::move(done));
  state_->handover.add({.done = std::move(done)}, from_worker, state_->most_waiting);
}

// A callback may use what the host destroys with its peers, so it is dropped with the link.
void SpliceLink::flush_here(std::function<void()> done) {
  if (!done) return static_cast<void>(connection_.flush());
  const bool queued = connection_.flush([watched = std::weak_ptr{state_}](bool /*sent*/) {
    if (const auto state = watched.lock(); state && !state->flushes.empty()) state->flushes.pop()();
  });
  queued ? state_->flushes.push(std::move(done)) : done();
}

void SpliceLink::take_over(const std::function<void(std::function<void()>)>& flush_host) {
  flush_host([watched = std::weak_ptr{state_}] {
    if (const auto state = watched.lock()) state->handover.pass_fence();
  });
  state_->handover.await_fence();  // only now, since the host may pass that flush down on this thread
}

void SpliceLink::catch_up() {
  if (!state_->handover.busy()) return;
  std::vector<Handover::Call> calls;
  if (!state_->handover.take(calls)) return refuse(Cause::send_overflow);
  for (Handover::Call& call : calls)
    call.batch.empty() ? flush_here(std::move(call.done))
                       : send_packets(bytes_of(call.batch), call.compressible);
}

// Inside a hook the flush would be put off, past the change of route.
bool SpliceLink::try_to_end_login() {
  const Session* session = open_session(connection_);
  return session != nullptr && !session->endpoint().mid_packet() && connection_.flush();
}

void SpliceLink::activate() {
  active_ = true;
  if (state_->compression) connection_.enable_compression(*state_->compression, Direction::outbound);
  connection_.activate();
}

bool SpliceLink::admit(const std::string& batch, std::size_t wire_bytes) {
  Session* session = open_session(connection_);
  if (session == nullptr) return false;
  EndpointState& endpoint = session->endpoint();
  SharedState& shared = endpoint.shared;
  const Limits& limits = endpoint.limits();
  const TimePoint now = shared.now();
  session->splice_rates->follow(limits);
  try {
    const CheckedBatch checked = check_batch(bytes_of(batch), max_batch_of(limits, active_),
                                             {limits.max_packets, "limits.max_packets"});
    session->splice_rates->charge(std::max<std::size_t>(checked.packets, 1),
                                  std::max(batch.size(), wire_bytes), state_->all_read, now);
    endpoint.codec_thread.in.wire_bytes.add(wire_bytes);
    endpoint.codec_thread.in.count(session->receiver.typing, checked.bytes);
    shared.recorder.offer(connection_.id(), Direction::inbound, checked.bytes, now);
    // No frame reaches this connection's driver, so this thread is the only one that writes these.
    CodecCounters& counters = session->connection.driver.counters;
    counters.wire_bytes_in.add(wire_bytes);
    counters.packets_in.add(checked.packets);
    session->receiver.delivered.add({1, batch.size()});
    counters.decoded.add({1, batch.size()});
    state_->in_hand.unread = checked.bytes;
    return true;
  } catch (const Fault& fault) {
    close_for(*session, {fault.cause(), fault.what()});
    return false;
  }
}

void SpliceLink::note_all_read() {
  const Session* session = open_session(connection_);
  if (session == nullptr) return;
  EndpointState& endpoint = session->endpoint();
  state_->all_read = endpoint.shared.now();
  state_->most_waiting.store(endpoint.limits().send_bytes, std::memory_order_relaxed);
}

bool SpliceLink::take_packet(std::string& packet) {
  while (!state_->in_hand.unread.empty()) {
    Session* session = open_session(connection_);
    if (session == nullptr) break;
    PacketEvent event{{}};
    if (!session->endpoint().in.take(session->receiver, state_->in_hand, event) || event.bytes().empty())
      continue;
    packet = text_of(event.bytes());
    return true;
  }
  state_->in_hand.unread = {};
  return false;
}

bool SpliceLink::pass_hooks(std::string& batch) {
  if (state_behind(connection_).endpoint().in.hooks.empty())
    return !std::exchange(state_->in_hand.unread, {}).empty();
  Buffer kept;
  kept.reserve(batch.size());
  for (std::string packet; take_packet(packet);)
    write_packet(kept.extend(framed_size(bytes_of(packet))), bytes_of(packet));
  batch = text_of(kept.view());
  return !batch.empty();
}

bool SpliceLink::finish() {
  Session* session = open_session(connection_);
  if (session == nullptr) return false;
  EndpointState& endpoint = session->endpoint();
  if (endpoint.mid_packet()) throw std::logic_error{"a splice cannot be removed inside a hook"};
  if (!state_->in_hand.unread.empty() || state_->handover.busy()) return false;

  connection_.close({.detail = "its splice was removed"});
  const TimePoint deadline = after(endpoint.shared.now(), endpoint.shared.limits->close_timeout);
  for (; !session->reached(Phase::ended); std::this_thread::yield()) {
    if (endpoint.shared.now() > deadline) return false;
    endpoint.in.absorb_all();
  }
  if (session->connection.driver.reason().cause != Cause::local_close) return false;
  while (!state_->flushes.empty()) state_->flushes.pop()();
  return true;
}

}  // namespace tickferry::detail
