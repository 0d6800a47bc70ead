#pragma once
// DTLS 1.2 by OpenSSL, between two certificates that are known by their fingerprints.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "net/bedrock/offer_gate.hpp"
#include "net/tcp/tls.hpp"
#include "tickferry/detail/buffer.hpp"

struct ssl_st;
struct bio_method_st;

namespace tickferry::detail::webrtc {

/// Whether it is well formed, and by a hash that is still sound.
bool is_usable(const Fingerprint& fingerprint);

/// Datagrams to send, one behind the other.
struct Datagrams {
  Buffer bytes;
  std::vector<std::uint16_t> sizes;
};

/// A listener's certificate, which is new at each start, and its settings. Any thread.
struct DtlsContext {
  /// Throws std::runtime_error.
  DtlsContext();

  tls::Context settings;
  std::shared_ptr<bio_method_st> wire;
  Fingerprint fingerprint;
};

/// One end. It has no socket. One thread at a time. Its calls throw Fault if it has failed.
class Dtls {
 public:
  /// A client's first flight is in its output at once.
  Dtls(std::shared_ptr<const DtlsContext> context, Side role, std::vector<Fingerprint> expected);
  Dtls(const Dtls&) = delete;
  Dtls& operator=(const Dtls&) = delete;
  ~Dtls();

  /// Returns the records in it that the peer is proven to have sent, and has not sent before.
  std::vector<Bytes> receive(ByteView datagram);
  void send(ByteView record);
  /// Sends its last flight again, if that is due. Returns how long it is until then, or Duration::max().
  Duration advance();
  void close() noexcept;

  [[nodiscard]] bool is_established() const noexcept { return established_; }
  [[nodiscard]] bool is_closed_by_peer() const noexcept;

  Datagrams output;

 private:
  friend struct DtlsContext;

  [[nodiscard]] Bytes screen(ByteView datagram);
  void check(int result) const;

  const std::shared_ptr<const DtlsContext> context_;
  const std::vector<Fingerprint> expected_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  ByteView input_;
  std::size_t early_records_ = 0;
  bool established_ = false;
};

}  // namespace tickferry::detail::webrtc
