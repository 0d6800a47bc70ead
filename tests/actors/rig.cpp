#include "actors/rig.hpp"

#include <algorithm>
#include <random>

#include "framework/engine.hpp"

namespace tickferry {

void PrintTo(Cause cause, std::ostream* out) { *out << to_string(cause); }
void PrintTo(const CloseReason& reason, std::ostream* out) {
  *out << to_string(reason.cause) << " (" << reason.detail << ")";
}

}  // namespace tickferry

namespace tickferry::test {
namespace {

constexpr auto patience = 30s;

class ActionPeer final : public Peer {
 public:
  explicit ActionPeer(std::function<void()> action) : action_{std::move(action)} {}

  void send(ByteView data, SendOptions options) override {
    action_();
    next().send(data, options);
  }
  std::optional<ByteView> receive() override {
    const auto data = next().receive();
    if (data) action_();
    return data;
  }

 private:
  std::function<void()> action_;
};

}  // namespace

std::string noise(std::size_t size, unsigned seed) {
  std::minstd_rand random{seed};
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8U);
  return bytes;
}

class Wire::Scripted final : public Transport {
 public:
  explicit Scripted(std::shared_ptr<Wire> wire) : wire_{std::move(wire)} {}
  ~Scripted() override {
    const std::lock_guard lock{wire_->mutex_};
    wire_->log_.destroyers.insert(std::this_thread::get_id());
  }

  [[nodiscard]] TransportTraits traits() const override { return wire_->traits_; }

  void start(const std::shared_ptr<Inlet>& inlet) override {
    const std::lock_guard lock{wire_->mutex_};
    wire_->inlet_ = inlet;
  }

  [[nodiscard]] std::string describe_address() const override { return wire_->address; }
  [[nodiscard]] std::shared_ptr<const Claims> proven_claims() const override { return wire_->claims; }

  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }

  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    const auto lock = enter();
    if (wire_->on_send_) wire_->on_send_();
    if (wire_->room_ == 0 || channel == wire_->full_channel_) return false;
    --wire_->room_;
    wire_->log_.channels.push_back(channel);
    wire_->log_.frames.emplace_back(text_of(frame));
    wire_->log_.reliabilities.push_back(reliability);
    return true;
  }

  void flush() override { enter(); }

  void barrier() override {
    const auto lock = enter();
    wire_->log_.barriers.push_back(wire_->log_.frames.size());
  }

  std::optional<ByteView> receive() override {
    const std::lock_guard lock{wire_->mutex_};
    wire_->log_.readers.insert(std::this_thread::get_id());
    if (wire_->unread_.empty()) {
      wire_->pass_on_hang_up();
      return std::nullopt;
    }
    in_hand_ = std::move(wire_->unread_.front());
    wire_->unread_.pop_front();
    return bytes_of(in_hand_);
  }

  void resume() override {
    const auto lock = enter();
    wire_->paused_ = false;
    wire_->pump();
  }

  void set_close_reason(const CloseReason& reason) override {
    const auto lock = enter();
    wire_->log_.reasons.push_back(reason);
  }

  void close() override {
    const auto lock = enter();
    ++wire_->log_.closes;
  }

 private:
  std::unique_lock<std::recursive_mutex> enter() {
    std::unique_lock lock{wire_->mutex_};
    wire_->log_.senders.insert(std::this_thread::get_id());
    wire_->log_.calls_after_close += wire_->log_.closes;
    return lock;
  }

  std::shared_ptr<Wire> wire_;
  std::string in_hand_;
};

std::unique_ptr<Transport> Wire::transport(TransportTraits traits) {
  traits_ = traits;
  return std::make_unique<Scripted>(shared_from_this());
}

void Wire::feed(std::string frame) {
  const std::lock_guard lock{mutex_};
  unread_.push_back(std::move(frame));
  pump();
}

void Wire::hang_up(std::string failure) {
  const std::lock_guard lock{mutex_};
  hang_up_ = std::move(failure);
  pump();
}

void Wire::pump() {
  if (traits_.polled) return;
  while (!unread_.empty() && !paused_) {
    paused_ = inlet_->feed(bytes_of(unread_.front())) == FeedResult::paused;
    if (paused_) {
      ++log_.pauses;
    } else {
      unread_.pop_front();
    }
  }
  if (unread_.empty()) pass_on_hang_up();
}

void Wire::pass_on_hang_up() {
  if (hang_up_) hang_up_->empty() ? inlet_->closed() : inlet_->failed(*hang_up_);
}

void Wire::accept(bool accepting) { accept_only(accepting ? SIZE_MAX : 0); }

void Wire::accept_only(std::size_t frames, int full_channel) {
  const std::lock_guard lock{mutex_};
  room_ = frames;
  full_channel_ = full_channel;
  if (frames != 0) inlet_->writable();
}

void Wire::on_send(std::function<void()> action) {
  const std::lock_guard lock{mutex_};
  on_send_ = std::move(action);
}

WireLog Wire::log() const {
  const std::lock_guard lock{mutex_};
  WireLog copy = log_;
  copy.unread = unread_.size();
  return copy;
}

std::shared_ptr<Inlet> Wire::inlet() const {
  const std::lock_guard lock{mutex_};
  return inlet_;
}

Remote::Remote(Format format) : chain{*this, {.format = format, .side = Side::client}} {}

bool Remote::send(ByteView frame, Reliability /*reliability*/) {
  outgoing_ = text_of(frame);
  return true;
}

std::string Remote::encode(const Texts& packets) {
  for (const std::string& packet : packets) chain.send(bytes_of(packet));
  chain.flush();
  return std::move(outgoing_);
}

Texts Remote::decode(const std::string& frame) {
  incoming_ = bytes_of(frame);
  Texts packets;
  while (const auto packet = chain.receive()) packets.emplace_back(text_of(*packet));
  return packets;
}

SendResult Player::send(const std::string& packet, SendOptions options) const {
  const bool plain =
      options.reliability == Reliability::reliable_ordered && options.compressible && options.channel == 0;
  return plain ? connection.send(bytes_of(packet)) : connection.send(bytes_of(packet), options);
}

void Player::say_each(std::size_t frames, const std::string& packet) {
  for (std::size_t frame = 0; frame < frames; ++frame) say({packet});
}

Texts Player::heard() {
  Texts all;
  for (const Texts frames = wire->frames(); frames_heard < frames.size(); ++frames_heard) {
    for (std::string& packet : remote.decode(frames[frames_heard])) all.push_back(std::move(packet));
  }
  return all;
}

void Player::compress(const CompressionOptions& options) {
  connection.enable_compression(options);
  remote.chain.enable_compression(options);
}

void Player::encrypt(const Key& key, Cipher cipher) {
  connection.enable_encryption(key);
  remote.chain.enable_encryption(cipher, key);
}

testing::Matcher<const std::vector<CloseReason>&> ClosedAs(Cause cause, const std::string& detail) {
  return ElementsAre(testing::AllOf(testing::Field("cause", &CloseReason::cause, cause),
                                    testing::Field("detail", &CloseReason::detail, HasSubstr(detail))));
}

ConnectionOptions with_peer(std::function<void()> action, Position position) {
  ConnectionOptions options;
  options.peers.push_back({std::make_unique<ActionPeer>(std::move(action)), position});
  return options;
}

Rig::Rig(Mode chosen)
    : mode{chosen},
      traits{.worker_may_send = !mode.polled, .worker_may_destroy = !mode.polled, .polled = mode.polled} {
  config.network = {.async = mode.async, .threads = 1};
  config.codec.format = Format::bedrock;
  config.inspector.watchdog = Duration::zero();
}

Rig::~Rig() {
  on_packet = nullptr;
  on_close = nullptr;
  release();
  if (runtime_) {
    for (const Player& player : players_) player.connection.abort();
    settle();
    for (const Player& player : players_) EXPECT_THAT(player.closes, SizeIs(1));
    const Snapshot snapshot = runtime_->snapshot();
    EXPECT_EQ(snapshot.connections.size(), 0U);
    // Read raw, since a snapshot shows a total that has gone below zero as zero.
    const detail::Totals& totals = detail::state_of(*runtime_).shared.totals;
    for (const detail::QueueDepth load : {totals.send.get(), totals.receive.get(), totals.decoded.get()}) {
      EXPECT_EQ(load.items, 0U);
      EXPECT_EQ(load.bytes, 0U);
    }
    for (const LoopSnapshot& loop : snapshot.loops) EXPECT_EQ(loop.connections, 0U);
    runtime_.reset();
  }
  for (const Player& player : players_) {
    const WireLog log = player.wire->log();
    EXPECT_EQ(log.closes, 1U);
    EXPECT_EQ(log.calls_after_close, 0U);
    EXPECT_THAT(log.destroyers, SizeIs(1));
  }
}

Runtime& Rig::runtime() {
  if (runtime_) return *runtime_;
  const auto sink = [this](LogLevel /*level*/, std::string_view line) {
    const std::lock_guard lock{mutex_};
    log_.append(line).append("\n");
  };
  Endpoint& endpoint = runtime_.emplace(config, RuntimeOptions{.clock = &clock, .log_sink = sink}).endpoint();
  endpoint.on_packet([this](const Connection& from, Packet packet) {
    Player& player = player_of(from);
    EXPECT_THAT(player.closes, IsEmpty());
    player.packets.emplace_back(text_of(packet.bytes()));
    if (on_packet) on_packet(player, packet);
  });
  endpoint.on_close([this](const Connection& closed, const CloseReason& reason) {
    Player& player = player_of(closed);
    player.closes.push_back(reason);
    if (on_close) on_close(player);
  });
  endpoint.on_writable([this](const Connection& writable) { ++player_of(writable).writable_events; });
  endpoint.on_receipt([this](const Connection& to, std::uint64_t tag, bool arrived) {
    Player& player = player_of(to);
    EXPECT_THAT(player.closes, IsEmpty());
    player.verdicts.emplace_back(tag, arrived);
  });
  return *runtime_;
}

void Rig::destroy_runtime() { runtime_.reset(); }

Player& Rig::player_of(const Connection& connection) {
  return *std::find_if(players_.begin(), players_.end(),
                       [&](const Player& player) { return player.connection == connection; });
}

Player& Rig::open(ConnectionOptions options, std::string address) {
  Player& player = players_.emplace_back(options.codec.value_or(config.codec).format);
  player.wire->address = std::move(address);
  player.wire->claims = std::exchange(next_claims, nullptr);
  std::unique_ptr<Transport> transport = player.wire->transport(traits);
  if (wrap_next) transport = std::exchange(wrap_next, nullptr)(std::move(transport));
  player.connection = game().open(std::move(transport), std::move(options));
  return player;
}

Player& Rig::join(ConnectionOptions options) {
  Player& player = open(std::move(options));
  player.connection.activate();
  return player;
}

// Two equal readings mean that there was an instant at which nobody had work.
std::vector<std::uint64_t> Rig::sleeps() {
  if (!mode.async) return {};
  detail::RuntimeState& state = detail::state_of(runtime());
  const detail::Workers& threads = state.engine().workers;
  std::vector<std::uint64_t> last;
  EXPECT_TRUE(eventually([&] {
    const std::lock_guard lock{mutex_};
    std::vector<std::uint64_t> now(state.loops.size() + 1);
    for (std::size_t worker = 0; worker < now.size(); ++worker)
      now[worker] = threads.queue(worker).current_sleep();
    const auto awake = static_cast<std::size_t>(std::count(now.begin(), now.end(), 0U));
    if (awake != (gate_open_ ? 0 : held_)) now.clear();
    return std::exchange(last, now) == now && !now.empty();
  })) << "the workers never came to rest";
  return last;
}

void Rig::await_workers() { sleeps(); }

void Rig::pump() {
  game().update();
  await_workers();
}

void Rig::settle() {
  constexpr int most_drains = 10'000;
  auto before = sleeps();
  for (int drains = 0, quiet = 0; quiet < 2; ++drains) {
    ASSERT_LT(drains, most_drains) << "the runtime never came to rest";
    const DrainResult result = game().drain(forever);
    const auto after = sleeps();
    quiet = std::exchange(before, after) == after && result.peak + result.drained + result.left == 0
                ? quiet + 1
                : 0;
  }
}

void Rig::tick() {
  game().flush();
  settle();
}

std::function<void()> Rig::gate() {
  return [this, game_thread = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == game_thread) return;
    std::unique_lock lock{mutex_};
    ++held_;
    EXPECT_TRUE(released_.wait_for(lock, patience, [&] { return gate_open_; }));
    --held_;
  };
}

void Rig::hold_worker() {
  const Player& holder = join(with_peer(gate()));
  holder.send("hold");
  holder.connection.flush();
  await_workers();
}

void Rig::release() {
  const std::lock_guard lock{mutex_};
  gate_open_ = true;
  released_.notify_all();
}

ConnectionSnapshot Rig::snapshot_of(const Player& player) {
  for (const ConnectionSnapshot& connection : runtime().snapshot().connections) {
    if (connection.id == player.connection.id()) return connection;
  }
  ADD_FAILURE() << "the snapshot lacks connection " << player.connection.id();
  return {};
}

std::string Rig::log() const {
  const std::lock_guard lock{mutex_};
  return log_;
}

std::string mode_name(const testing::TestParamInfo<Mode>& info) {
  return std::string{info.param.async ? "workers" : "inline"} + (info.param.polled ? "_polled" : "");
}

}  // namespace tickferry::test
