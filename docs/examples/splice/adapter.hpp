#pragma once
// Stands in for a host's batching peer. For Mojang's server, use tickferry/splice.hpp.
#include <utility>

#include "network_peer.hpp"
#include "tickferry/endpoint.hpp"

namespace splice_example {
namespace tf = tickferry;
using host::Delivery, host::Hint, host::NetworkPeer, host::Status;

/// One of our transports or peers that is really one of the host's peers.
template <class Base>
struct Wrapped : Base {
  void pass_down(tf::ByteView data, bool compressible) {  // always ordered, as a stream cipher needs
    const Hint hint = compressible ? Hint::Compressible : Hint::Incompressible;
    peer->sendPacket(std::string{tf::text_of(data)}, Delivery::ReliableOrdered, hint);
  }
  void flush() override { peer->flush({}); }
  std::optional<tf::ByteView> receive() override {
    const Status status = peer->receivePacket(buffer);
    if (status == Status::BrokenData) throw std::runtime_error{"the host reports broken data"};
    return status == Status::HasData ? std::optional{tf::bytes_of(buffer)} : std::nullopt;
  }
  std::shared_ptr<NetworkPeer> peer;
  std::string buffer;
};

/// Its read buffer has no lock, so it is polled, which happens on the game thread.
struct HostTransport final : Wrapped<tf::Transport> {
  tf::TransportTraits traits() const override { return {.worker_may_send = thread_safe, .polled = true}; }
  bool send(tf::ByteView frame, tf::Reliability) override { return pass_down(frame, false), true; }
  bool thread_safe = false;
};

/// The host's compression and encryption peers, as one stage of ours.
struct HostCodec final : Wrapped<tf::Peer> {
  using Peer::next;
  void send(tf::ByteView batch, tf::SendOptions options) override { pass_down(batch, options.compressible); }
};

/// Takes the transport's place under them, and leads back into our chain.
struct Floor final : NetworkPeer {
  explicit Floor(HostCodec& owner) : codec{owner} {}
  void sendPacket(const std::string& out, Delivery, Hint) override {
    codec.next().send(tf::bytes_of(out), {});
  }
  void flush(std::function<void()>&&) override { codec.next().flush(); }
  Status receivePacket(std::string& data) override {
    const auto frame = codec.next().receive();
    if (frame) data = tf::text_of(*frame);
    return frame ? Status::HasData : Status::NoData;
  }
  HostCodec& codec;
};

/// The new top of the chain, for the game thread. `chain` is what stood under the batching peer.
class SplicedPeer final : public NetworkPeer, public std::enable_shared_from_this<SplicedPeer> {
 public:
  SplicedPeer(tf::Endpoint& game, std::shared_ptr<NetworkPeer> chain, const bool& logged_in, bool thread_safe)
      : logged_in_{logged_in} {
    auto codec = std::make_unique<HostCodec>();
    auto transport = std::make_unique<HostTransport>();
    auto* last = &(codec->peer = std::move(chain));
    while ((*last)->below) last = &(*last)->below;
    below = transport->peer = std::exchange(*last, std::make_shared<Floor>(*codec));
    transport->thread_safe = thread_safe;
    tf::ConnectionOptions options{.codec = tf::CodecOptions{.format = tf::Format::custom}};
    options.peers.push_back({std::move(codec)});
    connection_ = game.open(std::move(transport), std::move(options));
  }
  ~SplicedPeer() override { connection_.close(); }

  void sendPacket(const std::string& data, Delivery, Hint hint) override {
    const auto result = connection_.send(tf::bytes_of(data), {.compressible = hint == Hint::Compressible});
    if (result == tf::SendResult::too_large || result == tf::SendResult::full) connection_.abort("refused");
  }
  Status receivePacket(std::string& data) override {
    const tf::Received next = connection_.receive();
    data = tf::text_of(next.packet.bytes());
    if (next.status == tf::ReceiveStatus::broken) return Status::BrokenData;
    return next.status == tf::ReceiveStatus::has_data ? Status::HasData : Status::NoData;
  }
  void flush(std::function<void()>&& done) override {
    const auto call = [done, self = weak_from_this()](bool) {
      if (done && !self.expired()) done();
    };
    if (!connection_.flush(call)) call(false);
  }
  void update() override {
    below->update();
    if (logged_in_) connection_.activate();
  }

 private:
  tf::Connection connection_;
  const bool& logged_in_;
};
}  // namespace splice_example
