#pragma once
// What a game thread tells its connections' codecs.
#include <cstdint>
#include <memory>
#include <vector>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/workspace.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

struct ConnectionState;  // only an address here
struct Slab;

/// Everything but a batch.
struct Control {
  enum class Kind : std::uint8_t {
    compress,
    encrypt,
    activate,
    close,
    abort,
    shut_down,  // a close that waits for no game thread
    resume,     // after Stalled
    fence,
    release,  // after Ended: the last command
  };

  Kind kind = Kind::abort;
  Direction direction = Direction::both;
  CompressionOptions compression{};
  Cipher cipher = Cipher::none;
  Key key{};
  CloseReason reason{};
  bool linger = false;
};

struct Command {
  enum class Kind : std::uint8_t { batch, mixed_batch, shared_batch, control };

  ConnectionState* connection = nullptr;
  const std::uint8_t* bytes = nullptr;  // of a batch
  std::uint32_t size_or_index = 0;  // a batch's size, or a place in the command list's vector for this kind
  Kind kind = Kind::batch;
  SendOptions options{};
  bool only_small = false;
  bool notify = false;  // a flush callback waits for it
};

/// One message from a game thread to a loop: its commands in call order, and what they refer to.
/// It belongs to the loop from submission until it is given back for reuse.
struct CommandList {
  std::vector<Command> commands;
  std::vector<Slab*> slabs;  // it is a user of each
  std::vector<std::shared_ptr<SharedBatch>> shared_batches;
  std::vector<Control> controls;
  std::size_t unfinished = 0;
};

}  // namespace tickferry::detail
