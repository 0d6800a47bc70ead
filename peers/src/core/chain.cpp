#include "tickferry/chain.hpp"

#include <stdexcept>
#include <utility>

#include "tickferry/detail/codec.hpp"

namespace tickferry {

using namespace detail;

struct Chain::State {
  State(Transport& transport, ChainOptions chosen, Workspace* workspace)
      : own_workspace{workspace == nullptr ? std::make_unique<Workspace>() : nullptr},
        codec{transport, std::move(chosen), workspace == nullptr ? *own_workspace : *workspace} {}

  const std::unique_ptr<Workspace> own_workspace;
  Codec codec;
  Buffer open;
  SendOptions options;  // of the open batch
  std::size_t incompressible = 0;
  ByteView unread;
};

Chain::Chain(Transport& transport, ChainOptions options, Workspace* workspace)
    : state_{std::make_unique<State>(transport, std::move(options), workspace)} {}

Chain::~Chain() = default;

Codec& Chain::codec() const noexcept { return state_->codec; }

void Chain::send(ByteView packet, SendOptions options) {
  if (packet.empty()) throw std::invalid_argument{"a packet has at least one byte"};
  if (options.channel >= max_channels) throw std::invalid_argument{"a channel is 0 to 31"};
  if (!share_batch(options, state_->options, codec().state.guards_secrets)) flush();
  state_->options = options;
  write_packet(state_->open.extend(framed_size(packet)), packet);
  if (!options.compressible) state_->incompressible += framed_size(packet);
}

void Chain::flush() {
  const ByteView batch = state_->open.view();
  if (batch.empty()) return;
  state_->open.clear();
  state_->options.compressible = worth_compressing(batch.size(), std::exchange(state_->incompressible, 0));
  codec().send_batch(batch, state_->options);
}

std::optional<ByteView> Chain::receive() {
  while (state_->unread.empty()) {
    const auto batch = codec().receive_batch();
    if (!batch) return std::nullopt;
    state_->unread = batch->bytes;
  }
  return take_packet(state_->unread);
}

bool Chain::at_batch_end() const noexcept { return state_->unread.empty(); }

void Chain::enable_compression(const CompressionChange& change, Direction direction) {
  const CompressionOptions whole = codec().complete(change);
  if (direction != Direction::inbound) flush();
  codec().enable_compression(whole, direction);
}

void Chain::enable_encryption(Cipher cipher, const Key& key, Direction direction) {
  check_supported(codec().state.format, cipher);
  if (direction != Direction::inbound) flush();
  codec().framing().enable_encryption(cipher, key, direction);
}

}  // namespace tickferry
