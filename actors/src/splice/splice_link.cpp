#include "tickferry/detail/splice_link.hpp"

#include <stdexcept>
#include <thread>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "splice/direct_sender.hpp"
#include "splice/handover.hpp"
#include "splice/host_stages.hpp"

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

/// A connection whose host has let go of it. If nobody has closed it, it ends as if its peer had left. Any
/// thread.
struct Orphan {
  explicit Orphan(Connection left) noexcept : connection{std::move(left)} {}
  ~Orphan() {
    if (!Session::behind(connection).reached(Phase::close_requested))
      state_behind(connection).driver.intake.closed();
  }
  const Connection connection;
};

// Above the host's cipher and transport, either kind of Bedrock is NetherNet's format with no pieces.
ConnectionOptions with_host_codec(ConnectionOptions options, SharedPeers& host,
                                  const std::optional<CompressionOptions>& compression) {
  if (compression) check_supported(wire_format(Format::nethernet), *compression);
  if (compression && compression->algorithm == Compression::off)
    throw std::invalid_argument{"in place of the host's compression, the algorithm cannot be off: use none"};
  options.codec = {.format = Format::nethernet, .piece_size = 0};
  options.peers.push_back({std::make_unique<HostCodec>(host), Position::below_compression});
  return options;
}

}  // namespace

struct SpliceLink::State {
  /// A value of the connection, so it is destroyed with that, and before the runtime.
  struct Attachment {
    explicit Attachment(std::weak_ptr<State> of) noexcept : watched{std::move(of)} {}
    ~Attachment() {
      const auto state = watched.lock();
      if (!state) return;
      const auto lock = state->host->lock();
      state->direct->leave_endpoint();
    }
    std::weak_ptr<State> watched;
  };

  State(std::shared_ptr<HostPeers> peers, Route its_route, const std::optional<CompressionOptions>& own)
      : route{its_route},
        compression{own},
        host{std::make_shared<SharedPeers>(std::move(peers), route != Route::by_loop)} {}

  // What a read touches comes first.
  Batch in_hand;
  TimePoint all_read;  // when the host's transport last had nothing, or a little before
  std::uint64_t round_seen = 0;
  bool admitted = false;          // since then
  InboundRates* rates = nullptr;  // these three are the session's
  Receiver* receiver = nullptr;
  CodecCounters* counters = nullptr;
  std::atomic<std::size_t> most_waiting{0};  // a copy, since the host's worker may outlive the runtime
  const Route route;
  const std::optional<CompressionOptions> compression;
  const std::shared_ptr<SharedPeers> host;
  std::unique_ptr<DirectSender> direct;  // unless the route is by the loop
  Fifo<std::function<void()>> flushes;
  Handover handover;
};

SpliceLink::SpliceLink(std::shared_ptr<SpliceSite> site, std::shared_ptr<HostPeers> host, Route route,
                       bool worker_may_send, ConnectionOptions options,
                       const std::optional<CompressionOptions>& compression)
    : site_{std::move(site)},
      state_{std::make_shared<State>(std::move(host), route, compression)},
      connection_{site_->game.open(std::make_unique<HostTransport>(state_->host, worker_may_send),
                                   with_host_codec(std::move(options), *state_->host, compression))},
      direct_{route != Route::by_loop} {
  ConnectionState& state = state_behind(connection_);
  state_->all_read = state.endpoint().shared.now();
  state_->most_waiting = state.endpoint().limits().send_bytes;
  state.session.splice_rates =
      std::make_unique<InboundRates>(state.endpoint().limits(), state.side, state_->all_read);
  state_->round_seen = site_->round;
  state_->rates = state.session.splice_rates.get();
  state_->receiver = &state.session.receiver;
  state_->counters = &state.driver.counters;
  if (route == Route::by_loop) return;
  state_->direct = std::make_unique<DirectSender>(state_->host->get(), connection_);
  connection_.emplace<State::Attachment>(state_);
}

// The host's worker may be the last to hold its chain. Only the game thread can close the connection behind
// what is queued, so that is asked to.
SpliceLink::~SpliceLink() {
  if (on_game_thread(connection_)) {
    catch_up();
    connection_.close();
    return;
  }
  const auto orphan = std::make_shared<Orphan>(connection_);
  const auto lock = state_->host->lock();
  if (EndpointState* endpoint = state_->direct ? state_->direct->endpoint() : nullptr)
    static_cast<void>(
        endpoint->site.post([orphan] { orphan->connection.close(); }, forever, {.name = "splice"}));
}

bool SpliceLink::is_open() const noexcept {
  return !Session::behind(connection_).reached(Phase::close_requested);
}

void SpliceLink::add_footprint(Footprint& footprint) const {
  footprint.add(state_.get(), cache_line_size + 2 * sizeof(void*));
  footprint.add(&Session::behind(connection_), SendQueue::hot_bytes);
  footprint.add(state_->rates, sizeof(InboundRates));
  footprint.add(state_->receiver, sizeof(Receiver));
  footprint.add(state_->counters, sizeof(CodecCounters));
}

void SpliceLink::refuse(Cause cause) {
  if (Session* session = open_session(connection_)) close_for(*session, refusal_for(cause));
}

/// Under the lock of the host's peers.
bool SpliceLink::stays_direct() {
  if (direct_ && state_->route == Route::direct_unless_hooked && !faulted_ && state_->direct->sees_hooks())
    direct_ = false;
  return direct_;
}

void SpliceLink::follow_hooks() {
  const Session* session = is_direct() ? open_session(connection_) : nullptr;
  if (session == nullptr || session->endpoint().out.hooks.empty() || state_->route == Route::direct) return;
  const auto lock = state_->host->lock();
  stays_direct();
}

// The game thread takes the lock only on the direct route, where no loop holds it for long.
void SpliceLink::send_batch(const std::string& batch, bool compressible) {
  State& state = *state_;
  if (const bool from_worker = !on_game_thread(connection_); from_worker || is_direct()) {
    const auto lock = state.host->lock();
    if (stays_direct()) return send_directly(batch, compressible);
    if (from_worker) return state.handover.add({batch, compressible}, true, state.most_waiting);
  }
  if (!state.handover.busy()) return send_packets(bytes_of(batch), compressible);
  state.handover.add({batch, compressible}, false, state.most_waiting);
}

void SpliceLink::send_directly(const std::string& batch, bool compressible) {
  state_->direct->send_batch(batch, compressible);
  if (state_->direct->fault()) faulted_ = true;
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
  State& state = *state_;
  if (const bool from_worker = !on_game_thread(connection_); from_worker || is_direct()) {
    auto lock = state.host->lock();
    if (stays_direct()) {
      state.host->get().flush(nullptr);
      lock.unlock();
      if (done) done();
      return;
    }
    if (from_worker) return state.handover.add({.done = std::move(done)}, true, state.most_waiting);
  }
  if (!state.handover.busy()) return flush_here(std::move(done));
  state.handover.add({.done = std::move(done)}, false, state.most_waiting);
}

// A callback may use what the host destroys with its peers, so it is dropped with the link.
void SpliceLink::flush_here(std::function<void()> done) {
  if (!done) return static_cast<void>(connection_.flush());
  const bool queued = connection_.flush([watched = std::weak_ptr{state_}](bool /*sent*/) {
    if (const auto state = watched.lock(); state && !state->flushes.empty()) state->flushes.pop()();
  });
  queued ? state_->flushes.push(std::move(done)) : done();
}

void SpliceLink::take_over(const FlushHost& flush_host) {
  flush_host([watched = std::weak_ptr{state_}] {
    if (const auto state = watched.lock()) state->handover.pass_fence();
  });
  state_->handover.await_fence();  // only now, since the host may pass that flush down on this thread
}

void SpliceLink::follow_worker() {
  if (faulted_) {
    if (Session* session = open_session(connection_)) close_for(*session, *state_->direct->fault());
    return;
  }
  if (return_to_direct() || !state_->handover.busy()) return;
  std::vector<Handover::Call> calls;
  if (!state_->handover.take(calls)) return refuse(Cause::send_overflow);
  for (Handover::Call& call : calls)
    call.batch.empty() ? flush_here(std::move(call.done))
                       : send_packets(bytes_of(call.batch), call.compressible);
}

// Once the last send hook has gone, and no batch is left on the way through the loop.
bool SpliceLink::return_to_direct() {
  State& state = *state_;
  const Session* session = state.route == Route::direct_unless_hooked ? open_session(connection_) : nullptr;
  if (session == nullptr || !session->endpoint().out.hooks.empty() || session->endpoint().mid_packet() ||
      session->send_queue.has_open_batch() || session->connection.unsent().items != 0) {
    return false;
  }
  auto lock = state.host->lock();
  if (state.handover.awaits_fence()) return false;
  std::vector<Handover::Call> calls;
  if (!state.handover.take(calls)) return refuse(Cause::send_overflow), true;
  direct_ = true;
  for (const Handover::Call& call : calls)
    call.batch.empty() ? state.host->get().flush(nullptr) : send_directly(call.batch, call.compressible);
  lock.unlock();
  for (const Handover::Call& call : calls) {
    if (call.done) call.done();
  }
  return true;
}

// Inside a hook the flush would be put off, past the change of codec.
void SpliceLink::activate() {
  const Session* session = open_session(connection_);
  if (session == nullptr || session->endpoint().mid_packet() || !connection_.flush()) return;
  active_ = true;
  if (state_->compression) {
    connection_.enable_compression(*state_->compression, Direction::outbound);
    const auto lock = state_->host->lock();
    if (state_->direct) state_->direct->enable_compression(*state_->compression);
    state_->host->get().skip_compression();
  }
  connection_.activate();
}

// Whoever comes a second time begins the next round. So the time is at most a tick old, and is exact from a
// connection's second batch on, as after a freeze.
TimePoint SpliceLink::round_time() {
  SpliceSite& site = *site_;
  if (state_->round_seen == site.round) {
    site.now = Session::behind(connection_).endpoint().shared.now();
    ++site.round;
  }
  state_->round_seen = site.round;
  return site.now;
}

bool SpliceLink::admit(const std::string& batch, std::size_t wire_bytes) {
  Session* session = open_session(connection_);
  if (session == nullptr) return false;
  EndpointState& endpoint = session->endpoint();
  SharedState& shared = endpoint.shared;
  const Limits& limits = endpoint.limits();
  const TimePoint now = round_time();
  state_->admitted = true;
  state_->rates->follow(limits);
  try {
    const CheckedBatch checked = check_batch(bytes_of(batch), max_batch_of(limits, active_),
                                             {limits.max_packets, "limits.max_packets"});
    state_->rates->charge(std::max<std::size_t>(checked.packets, 1), std::max(batch.size(), wire_bytes),
                          state_->all_read, now);
    endpoint.codec_thread.in.wire_bytes.add(wire_bytes);
    endpoint.codec_thread.in.count(state_->receiver->typing, bytes_of(batch));
    if (shared.recorder.may_be_recorded(connection_.id()))
      shared.recorder.offer(connection_.id(), Direction::inbound, bytes_of(batch), shared.now());
    // No frame reaches this connection's driver, so this thread is the only one that writes these.
    CodecCounters& counters = *state_->counters;
    counters.wire_bytes_in.add(wire_bytes);
    counters.packets_in.add(checked.packets);
    state_->receiver->delivered.add({1, batch.size()});
    counters.decoded.add({1, batch.size()});
    state_->in_hand.unread = bytes_of(batch);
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
  state_->all_read = std::exchange(state_->admitted, false) ? site_->now : round_time();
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
  if (Session::behind(connection_).endpoint().in.hooks.empty())
    return !std::exchange(state_->in_hand.unread, {}).empty();
  Buffer kept;
  kept.reserve(batch.size());
  for (std::string packet; take_packet(packet);)
    write_packet(kept.extend(framed_size(bytes_of(packet))), bytes_of(packet));
  batch = text_of(kept.view());
  return !batch.empty();
}

bool SpliceLink::may_finish() const {
  const Session* session = open_session(connection_);
  if (session == nullptr) return false;
  if (session->endpoint().mid_packet()) throw std::logic_error{"a splice cannot be removed inside a hook"};
  return state_->in_hand.unread.empty();
}

bool SpliceLink::finish() {
  if (may_finish()) catch_up();
  if (!may_finish() || state_->handover.busy()) return false;
  Session* session = open_session(connection_);
  EndpointState& endpoint = session->endpoint();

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
