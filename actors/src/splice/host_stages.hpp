#pragma once
// The host's peers, as a stage and a transport of a connection's chain.
//
//   our chain    batching - compression - HostCodec               ... - HostTransport
//   the host's                            compression - cipher - Floor - transport
#include <memory>
#include <mutex>
#include <string>

#include "tickferry/detail/splice_link.hpp"

namespace tickferry::detail {

/// Our transport holds it, so the host's peers outlast our chain. Any thread.
class SharedPeers {
 public:
  using Lock = std::unique_lock<std::recursive_mutex>;

  /// `contended`: the host's own threads send through them too.
  SharedPeers(std::shared_ptr<HostPeers> peers, bool contended) noexcept
      : peers_{std::move(peers)}, contended_{contended} {}

  /// Held from a payload's entry until the transport has its frame, since the cipher numbers the frames.
  [[nodiscard]] Lock lock() { return contended_ ? Lock{mutex_} : Lock{}; }
  [[nodiscard]] HostPeers& get() const noexcept { return *peers_; }

 private:
  const std::shared_ptr<HostPeers> peers_;
  const bool contended_;
  std::recursive_mutex mutex_;
};

class HostCodec final : public Peer {
 public:
  explicit HostCodec(SharedPeers& host) noexcept : host_{host} {}

  void send(ByteView payload, SendOptions options) override {
    const auto lock = host_.lock();
    host_.get().send(std::string{text_of(payload)}, options.compressible, &next());
  }
  void flush() override {
    const auto lock = host_.lock();
    host_.get().flush(&next());
    next().flush();
  }

 private:
  SharedPeers& host_;
};

class HostTransport final : public Transport {
 public:
  HostTransport(std::shared_ptr<SharedPeers> host, bool worker_may_send) noexcept
      : host_{std::move(host)}, worker_may_send_{worker_may_send} {}

  [[nodiscard]] TransportTraits traits() const override { return {.worker_may_send = worker_may_send_}; }
  /// Where there is a lock, this is inside a call of HostCodec.
  bool send(ByteView frame, Reliability /*reliability*/) override {
    host_->get().send_to_transport(std::string{text_of(frame)});
    return true;
  }
  void flush() override {
    const auto lock = host_->lock();
    host_->get().flush_transport();
  }

 private:
  const std::shared_ptr<SharedPeers> host_;
  const bool worker_may_send_;
};

}  // namespace tickferry::detail
