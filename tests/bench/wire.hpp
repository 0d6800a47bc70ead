#pragma once
// The in-memory transport that every design uses, and the client at its far end.
#include <atomic>
#include <memory>
#include <stdexcept>
#include <vector>

#include "measure.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/detail/codec.hpp"
#include "traffic.hpp"

namespace tickferry::bench {

inline Key key_of(std::size_t connection) {
  Key key{};
  for (std::size_t index = 0; index < key.size(); ++index)
    key[index] = static_cast<std::uint8_t>((connection >> (index % 4 * 8)) + index);
  return key;
}

/// A design's worker writes it; the benchmark reads it once that design has settled.
struct Wire {
  detail::Buffer frames;  // laid out like a batch
  std::size_t bytes = 0;
  bool stamps = false;
  std::atomic<bool> written{false};  // released after each frame
  double sent_at_us = 0;
  std::shared_ptr<Inlet> inlet;
  ByteView unread;  // a frame for a design that pulls
};

class WireTransport final : public Transport {
 public:
  explicit WireTransport(Wire& wire) : wire_{wire} {}

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  void start(const std::shared_ptr<Inlet>& inlet) override { wire_.inlet = inlet; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    detail::write_packet(wire_.frames.extend(detail::framed_size(frame)), frame);
    wire_.bytes += frame.size();
    if (wire_.stamps) wire_.sent_at_us = wall_us();
    wire_.written.store(true, std::memory_order_release);
    return true;
  }

 private:
  Wire& wire_;
};

/// A Bedrock codec with compression and encryption on, as after a handshake.
inline std::unique_ptr<Chain> make_codec(Transport& transport, std::size_t connection,
                                         detail::Workspace& workspace) {
  auto chain = std::make_unique<Chain>(transport, ChainOptions{.max_packets = SIZE_MAX}, &workspace);
  chain->enable_compression({});
  chain->enable_encryption(Cipher::bedrock_ctr, key_of(connection));
  return chain;
}

class Client {
 public:
  Client(std::size_t connection, detail::Workspace& workspace)
      : chain_{make_codec(transport_, connection, workspace)} {}

  /// Takes the frame's packets off `expected`, and throws if they are not the first there.
  void check(ByteView frame, Packets& expected) {
    chain_->codec().feed(frame);
    while (const auto packet = chain_->receive()) {
      if (expected.empty() || text_of(*packet) != text_of(expected.front()))
        throw std::runtime_error{"a frame decodes to the wrong packet"};
      expected = expected.subspan(1);
    }
  }

  /// Empties `wire`, and throws unless its frames decode to `expected`.
  void verify(Wire& wire, Packets expected) {
    for (ByteView frames = wire.frames.view(); !frames.empty();) check(detail::take_packet(frames), expected);
    if (!expected.empty()) throw std::runtime_error{"packets are missing from the wire"};
    wire.frames.clear();
  }

  /// The packets as one frame, valid until the next call.
  ByteView encode(Packets packets) {
    wire_.frames.clear();
    for (const ByteView packet : packets) chain_->send(packet);
    chain_->flush();
    ByteView frames = wire_.frames.view();
    return detail::take_packet(frames);
  }

 private:
  Wire wire_;
  WireTransport transport_{wire_};
  std::unique_ptr<Chain> chain_;
};

}  // namespace tickferry::bench
