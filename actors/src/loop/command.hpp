#pragma once
// What a game thread tells its connections' codecs.
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tickferry/codec_options.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/workspace.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

struct Slab;
class CommandQueue;
class Driver;
class ReportQueue;

/// Every command but a batch.
struct Control {
  enum class Kind : std::uint8_t {
    activate,  // on a loop, the first command
    compress,
    encrypt,
    limit_rates,
    prioritize,
    redirect,
    admit,       // the game has accepted a stranger
    resume,      // after Stalled
    drop_input,  // without this, the frames that have come are still decoded after a close or an abort
    close,
    abort,
    shut_down,  // a close that waits for no game thread
    fence,      // answered once the frames before it are decoded, which is what `decode_wait` waits for
    release,    // after Ended: the last command
  };

  Kind kind = Kind::abort;
  Direction direction = Direction::both;
  Cipher cipher = Cipher::none;
  bool linger = false;
  bool barrier = false;  // no later frame may pass those before it
  bool counted = false;  // against the limits on batches
  CompressionOptions compression{};
  Key key{};
  CloseReason reason{};
  RateLimits rates{};
  std::uint8_t channel = 0;
  int priority = 0;
  std::string url{};
  std::string token{};
  ReportQueue* waiter = nullptr;     // for a fence
  std::shared_ptr<Driver> driver{};  // for its actor to keep
};

struct Command {
  enum class Kind : std::uint8_t { batch, mixed_batch, shared_batch, control };

  Driver* driver = nullptr;
  const std::uint8_t* bytes = nullptr;  // of a batch
  std::uint32_t size_or_index = 0;  // a batch's size, or a place in the command list's vector for this kind
  SendOptions options{};
  Kind kind : 3 = Kind::batch;
  bool only_small : 1 = false;
  bool notify : 1 = false;   // a flush callback waits for it
  bool tracked : 1 = false;  // it is one packet, which has the next receipt
};
static_assert(sizeof(Command) <= 3 * sizeof(std::uint64_t));

/// One message from a game thread to a loop: its commands in call order, and what they refer to.
/// It belongs to the loop from submission until it is given back for reuse.
struct CommandList {
  CommandQueue* queue = nullptr;
  TimePoint submitted{};
  bool follows_others = false;  // the lists that other endpoints posted before it must go first
  std::vector<Command> commands;
  std::vector<Slab*> slabs;  // it is a user of each
  std::vector<std::shared_ptr<SharedBatch>> shared_batches;
  std::vector<Control> controls;
  std::size_t unfinished = 0;
};

}  // namespace tickferry::detail
