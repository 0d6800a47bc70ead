#pragma once
// A runtime on a manual clock, with scripted transports and workers that a test can hold or wait out.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "support/eventually.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry {

// For GoogleTest's messages.
void PrintTo(Cause cause, std::ostream* out);
void PrintTo(const CloseReason& reason, std::ostream* out);

}  // namespace tickferry

namespace tickferry::test {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Texts = std::vector<std::string>;
using Threads = std::set<std::thread::id>;

inline constexpr Key key_one{1, 2, 3};
inline constexpr Key key_two{4, 5, 6};
inline const std::string kilobyte(998, 'k');  // 1000 bytes with its length

/// Bytes that do not compress.
std::string noise(std::size_t size, unsigned seed = 1);

/// What a scripted transport has seen.
struct WireLog {
  Texts frames;
  std::vector<Reliability> reliabilities;
  std::vector<std::uint8_t> channels;
  std::vector<std::size_t> barriers;  ///< How many frames came before each.
  std::vector<CloseReason> reasons;
  std::size_t closes = 0;
  std::size_t calls_after_close = 0;
  std::size_t pauses = 0;
  std::size_t unread = 0;  ///< Frames that the connection has not taken yet.
  Threads senders;         ///< Of send(), flush(), resume() and close().
  Threads readers;
  Threads destroyers;
};

/// The test's end of a scripted transport. Any thread.
class Wire : public std::enable_shared_from_this<Wire> {
 public:
  std::unique_ptr<Transport> transport(TransportTraits traits);

  void feed(std::string frame);
  /// The peer leaves, or the transport fails, after the frames fed so far.
  void hang_up(std::string failure = {});
  void accept(bool accepting);
  /// Takes so many more frames, on any channel but `full_channel`.
  void accept_only(std::size_t frames, int full_channel = -1);
  /// Runs inside each send().
  void on_send(std::function<void()> action);

  [[nodiscard]] WireLog log() const;
  [[nodiscard]] Texts frames() const { return log().frames; }
  [[nodiscard]] std::shared_ptr<Inlet> inlet() const;

  std::string address;                   ///< Set before the transport is opened.
  std::shared_ptr<const Claims> claims;  ///< Likewise.

 private:
  class Scripted;
  void pump();
  void pass_on_hang_up();

  mutable std::recursive_mutex mutex_;
  TransportTraits traits_;
  std::shared_ptr<Inlet> inlet_;
  std::deque<std::string> unread_;
  std::optional<std::string> hang_up_;
  std::function<void()> on_send_;
  std::size_t room_ = SIZE_MAX;
  int full_channel_ = -1;
  bool paused_ = false;
  WireLog log_;
};

/// The other end's codec.
class Remote final : private Transport {
 public:
  explicit Remote(Format format = Format::bedrock);

  /// One frame.
  std::string encode(const Texts& packets);
  Texts decode(const std::string& frame);

  Chain chain;

 private:
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability reliability) override;
  std::optional<ByteView> receive() override { return std::exchange(incoming_, std::nullopt); }

  std::string outgoing_;
  std::optional<ByteView> incoming_;
};

/// A connection, its peer, and what the game has seen of it.
struct Player {
  explicit Player(Format format) : remote{format} {}

  SendResult send(const std::string& packet, SendOptions options = {}) const;
  /// The peer sends one batch.
  void say(const Texts& batch) { wire->feed(remote.encode(batch)); }
  /// The peer sends the same batch of one packet so many times.
  void say_each(std::size_t frames, const std::string& packet = kilobyte);
  /// The packets that reached the peer since the last call.
  Texts heard();
  /// Switches on, at both ends.
  void compress(const CompressionOptions& options = {});
  void encrypt(const Key& key = key_one, Cipher cipher = Cipher::bedrock_ctr);

  Connection connection;
  std::shared_ptr<Wire> wire = std::make_shared<Wire>();
  Remote remote;
  std::size_t frames_heard = 0;
  Texts packets;
  std::vector<CloseReason> closes;
  std::vector<std::pair<std::uint64_t, bool>> verdicts;
  std::size_t writable_events = 0;
};

/// Matches Player::closes.
testing::Matcher<const std::vector<CloseReason>&> ClosedAs(Cause cause, const std::string& detail = {});

/// Calls `action` before each batch that passes it, in either direction.
ConnectionOptions with_peer(std::function<void()> action, Position position = Position::above_compression);

struct Mode {
  bool async = true;
  bool polled = false;  ///< The transport is polled, and for the game thread only.
};
inline constexpr Mode no_workers{.async = false};
inline constexpr Mode workers{};

class Rig {
 public:
  explicit Rig(Mode chosen);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  /// Ends what is open, and expects one close event for each player and every queue back at zero.
  ~Rig();

  /// The first call starts the runtime from `config`.
  Runtime& runtime();
  Endpoint& game() { return runtime().endpoint(); }
  void destroy_runtime();

  /// In its handshake.
  Player& open(ConnectionOptions options = {}, std::string address = {});
  /// Activated, with no compression or key.
  Player& join(ConnectionOptions options = {});

  /// Returns when every worker is asleep or held.
  void await_workers();
  /// For each worker, the control worker last: a number that changes when it wakes.
  std::vector<std::uint64_t> sleeps();
  /// Lets the workers go as far as they can without a drain.
  void pump();
  /// Drains until nothing more happens.
  void settle();
  void tick();

  /// For with_peer(): a worker that calls it waits until release(). The game thread passes.
  std::function<void()> gate();
  /// Holds the least loaded loop, if there are loops.
  void hold_worker();
  void release();

  [[nodiscard]] ConnectionSnapshot snapshot_of(const Player& player);
  [[nodiscard]] std::string log() const;

  const Mode mode;
  Config config;  ///< One loop, Bedrock and no watchdog, unless the test changes it.
  TransportTraits traits;
  ManualClock clock;
  /// These two are for the next open() only.
  std::shared_ptr<const Claims> next_claims;
  std::function<std::unique_ptr<Transport>(std::unique_ptr<Transport>)> wrap_next;
  /// Run after the rig has recorded the event.
  std::function<void(Player&, Packet)> on_packet;
  std::function<void(Player&)> on_close;

  Player& player_of(const Connection& connection);

 private:
  std::list<Player> players_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  bool gate_open_ = false;
  std::size_t held_ = 0;
  std::string log_;
  std::optional<Runtime> runtime_;
};

class ModeTest : public testing::TestWithParam<Mode>, public Rig {
 protected:
  ModeTest() : Rig{GetParam()} {}
};

class WorkersTest : public testing::Test, public Rig {
 protected:
  WorkersTest() : Rig{workers} {}
};

std::string mode_name(const testing::TestParamInfo<Mode>& info);

}  // namespace tickferry::test

/// Declares a suite that runs inline and with workers, over a fed and over a polled transport.
#define TICKFERRY_IN_EVERY_MODE(suite)                             \
  using suite = ModeTest; /* NOLINT(bugprone-macro-parentheses) */ \
  INSTANTIATE_TEST_SUITE_P(                                        \
      , suite, testing::Values(no_workers, workers, Mode{false, true}, Mode{true, true}), mode_name)
