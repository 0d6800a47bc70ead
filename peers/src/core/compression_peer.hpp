#pragma once
#include <optional>

#include "core/compressors.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::detail {

class CompressionPeer final : public Peer {
 public:
  explicit CompressionPeer(CodecState& state);

  /// What a switch does not set stays as it is here.
  [[nodiscard]] const CompressionOptions& last() const noexcept { return last_; }
  void enable(const CompressionOptions& options, Direction direction);
  void send(ByteView batch, SendOptions options) override;
  std::optional<ByteView> receive() override;

 private:
  [[nodiscard]] bool compresses(ByteView batch, SendOptions options) const noexcept;
  // Each returns a payload, which is valid until the workspace is next used.
  ByteView payload_of(ByteView batch, SendOptions options);
  ByteView compress(ByteView batch, Shortcut shortcut) const;
  ByteView compress_once(SharedBatch& shared) const;
  ByteView compress_or_recall(ByteView batch, Audience audience) const;
  [[nodiscard]] Compression take_algorithm(ByteView& payload) const;
  [[nodiscard]] ByteView batch_in(ByteView payload) const;

  CodecState& state_;
  LearnedCodes learned_;
  CompressionOptions last_{.algorithm = Compression::off};
  CompressionOptions outbound_{.algorithm = Compression::off};
  CompressionOptions inbound_{.algorithm = Compression::off};
};

}  // namespace tickferry::detail
